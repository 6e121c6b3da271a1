# Measures the public structs: compiles a probe with debug info and turns that into the constant tables of ../public.h.
# Only the headers of rdma-core are used; nothing links to its libraries.
pkg_check_modules(RDMA_HEADERS REQUIRED libibverbs libmlx5 librdmacm libibumad)

add_library(layout_probe OBJECT probe.c)
target_include_directories(layout_probe SYSTEM PRIVATE ${RDMA_HEADERS_INCLUDE_DIRS})
target_compile_options(layout_probe PRIVATE -g -fno-eliminate-unused-debug-types -fno-lto -gno-split-dwarf)

set(probes $<TARGET_OBJECTS:layout_probe>)
set(probe_files ${probes})

# x86-64 and aarch64 lay out the same C alike, and differ in libc's headers. So those are all that it takes, and no
# cross compiler. Without them the program builds, and reports a gap on aarch64 cores.
find_path(AARCH64_HEADERS bits/pthreadtypes-arch.h PATHS /usr/aarch64-linux-gnu/include NO_DEFAULT_PATH)
if(AARCH64_HEADERS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(layout_probe_aarch64 OBJECT probe.c)
  target_include_directories(layout_probe_aarch64 SYSTEM PRIVATE ${AARCH64_HEADERS} ${RDMA_HEADERS_INCLUDE_DIRS})
  target_compile_options(layout_probe_aarch64 PRIVATE $<TARGET_PROPERTY:layout_probe,COMPILE_OPTIONS>
                         -march=x86-64 -funsigned-char -U__x86_64__ -D__aarch64__)
  list(APPEND probes aarch64=$<TARGET_OBJECTS:layout_probe_aarch64>)
  list(APPEND probe_files layout_probe_aarch64 $<TARGET_OBJECTS:layout_probe_aarch64>)
endif()

set(BASE_SOURCES arena.c error.c list.c map.c text.c)
list(TRANSFORM BASE_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/base/)
add_executable(layout_generator generate.c ../dwarf_files.c ../dwarf_index.c ../dwarf_layouts.c ../members.c
                                ${BASE_SOURCES})
target_include_directories(layout_generator PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(layout_generator PRIVATE triage_warnings PkgConfig::ELFUTILS)

add_custom_command(OUTPUT public_tables.c
                   COMMAND layout_generator public_tables.c ${probes}
                   DEPENDS layout_generator layout_probe ${probe_files}
                   COMMENT "Measuring the public layouts" VERBATIM)
add_library(public_layouts OBJECT ${CMAKE_CURRENT_BINARY_DIR}/public_tables.c)
target_link_libraries(public_layouts PRIVATE triage_options PkgConfig::ELFUTILS)
