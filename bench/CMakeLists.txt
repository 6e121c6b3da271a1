add_subdirectory(injector)

add_executable(generate generator/main.c generator/plan.c generator/verbs_program.c generator/dpdk_reader.c)
target_link_libraries(generate PRIVATE fixture_options)

add_library(generated_runtime STATIC generator/runtime.c generator/cm_kernel.c ../fixtures/verbs/endpoint.c
                                     ../fixtures/cases.c ../fixtures/truth.c)
target_link_libraries(generated_runtime PRIVATE fixture_options)
set_target_properties(generated_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Built here for the warnings and the linter; bench/large.sh compiles the program that is measured.
add_library(large OBJECT large.c)
target_link_libraries(large PRIVATE fixture_options)

# For bench/recorder.
foreach(name loops loops-asan)
  add_executable(${name} EXCLUDE_FROM_ALL recorded/loops.c ../fixtures/verbs/endpoint.c)
  target_link_libraries(${name} PRIVATE fixture_options ibverbs)
  target_compile_options(${name} PRIVATE -O2 -ffunction-sections)
  # The endpoint's worker threads are not used, and would need the main() of the cases.
  target_link_options(${name} PRIVATE LINKER:--gc-sections)
endforeach()
target_compile_options(loops-asan PRIVATE -fsanitize=address)
target_link_options(loops-asan PRIVATE -fsanitize=address)

# What generator/try needs to know of this build.
get_directory_property(shared_dpdk DIRECTORY ../fixtures/dpdk DEFINITION shared_dpdk)
get_directory_property(static_dpdk DIRECTORY ../fixtures/dpdk DEFINITION static_dpdk)
list(TRANSFORM shared_dpdk PREPEND -l)
list(TRANSFORM static_dpdk PREPEND -l REGEX "^[a-z]")
list(JOIN shared_dpdk " " shared_dpdk)
list(JOIN static_dpdk " " static_dpdk)
file(GENERATE OUTPUT generator.env CONTENT "\
fake=($<TARGET_FILE:fake-mlx5> -Wl,-rpath,$<TARGET_FILE_DIR:fake-mlx5>)
fake_objects=($<JOIN:$<TARGET_OBJECTS:fake_mlx5_objects>, >)
runtime=($<TARGET_FILE:generated_runtime>)
dpdk_objects=($<JOIN:$<TARGET_OBJECTS:dpdk_cases>, >)
shared_dpdk=(${shared_dpdk})
static_dpdk=(${static_dpdk})
")
add_custom_target(generator-parts ALL DEPENDS rdmacore-triage generate generated_runtime fake-mlx5 dpdk_cases)

add_executable(large-pool large_pool.c)
target_link_libraries(large-pool PRIVATE dpdk_options fixture_cases rte_mbuf rte_mempool rte_ring rte_eal -s)

add_test(NAME testpmd-moments COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/testpmd-moments 8)
set_tests_properties(testpmd-moments PROPERTIES ENVIRONMENT RDMACORE_TRIAGE=$<TARGET_FILE:rdmacore-triage>
                                                LABELS full-only)
