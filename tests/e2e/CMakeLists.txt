# Debian's own, ahead of any that a Python environment puts on the PATH.
find_program(JSONSCHEMA jsonschema HINTS /usr/bin REQUIRED)

file(GLOB E2E_SOURCES CONFIGURE_DEPENDS *.c)

get_directory_property(world_names DIRECTORY ${PROJECT_SOURCE_DIR}/fixtures DEFINITION WORLDS)
list(JOIN world_names , world_names)

# add_e2e_program(NAME FOLDER-OF-CORES)
function(add_e2e_program name cores)
  add_executable(${name} ${E2E_SOURCES} ../support/notes_first.c)
  target_link_libraries(${name} PRIVATE triage PkgConfig::CRITERION)
  target_compile_definitions(${name} PRIVATE
    E2E_PROGRAM="$<TARGET_FILE:rdmacore-triage>"
    E2E_FAKE_MLX5="$<TARGET_FILE:fake-mlx5>"
    E2E_JSONSCHEMA="${JSONSCHEMA}"
    E2E_CORES_DIR="${PROJECT_BINARY_DIR}/${cores}"
    E2E_WORLDS_DIR="${FIXTURE_WORLDS_DIR}"
    E2E_WORLDS="${world_names}"
    E2E_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}"
    E2E_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()

add_e2e_program(e2e-tests cores)
add_test(NAME e2e COMMAND e2e-tests)
set_tests_properties(e2e PROPERTIES FIXTURES_REQUIRED cores LABELS full-only)

# The tests that name a core outside the quick set. One that is missing from this list fails for want of its core.
set(need_other_cores
  aarch64/*
  history/every_use_after_free_*
  last_words/*
  dpdk_releases/*
  mbufs/core_of_the_primary_*
  mbufs/inspect_*
  mbufs/pool_and_ring_*
  mbufs/without_hugepages_*
  middleware/*
  own_memory/*
  no_binaries/*
  providers/*
  worlds/*
  waits/thread_is_in_exit_however_deep_its_handler_runs
  bad_input/truncated_core_gets_a_report_with_the_gap
  damage/*_gains_no_verdict
  damage/second_close_is_not_confirmed_as_heap_corruption_when_the_stack_is_cut_off
  dpdk_process/other_programs_have_no_dpdk_part
  objects/live_objects_of_stock_programs_are_those_that_the_kernel_lists
  objects/other_releases_of_rdma_core_are_among_those_on_both_providers
  objects/output_follows_the_published_schema
  objects/ring_that_is_not_in_the_core_is_absent_and_not_empty
  rigs/fault_on_rxe_gets_the_verdict_that_it_gets_on_mlx5
  rigs/programs_of_debian_killed_with_live_qps_get_no_finding
  rigs/receiver_of_a_running_opensm_is_named_and_not_blamed)
list(JOIN need_other_cores | need_other_cores)

add_e2e_program(e2e-quick-tests quick-cores)
add_test(NAME e2e-quick COMMAND e2e-quick-tests --filter "!(${need_other_cores})")
# Criterion succeeds when its filter leaves no test.
set_tests_properties(e2e-quick PROPERTIES FIXTURES_REQUIRED quick-cores LABELS quick-only
                                          FAIL_REGULAR_EXPRESSION "Tested: 0 ")
