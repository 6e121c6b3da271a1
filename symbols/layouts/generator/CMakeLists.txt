# Measures the public structs: compiles a probe with debug info and turns that into the constant tables of ../public.h.
# Only the headers of rdma-core are used; nothing links to its libraries.
pkg_check_modules(RDMA_HEADERS REQUIRED libibverbs libmlx5 librdmacm libibumad)

add_library(layout_probe OBJECT probe.c)
target_include_directories(layout_probe SYSTEM PRIVATE ${RDMA_HEADERS_INCLUDE_DIRS})
target_compile_options(layout_probe PRIVATE -g -fno-eliminate-unused-debug-types -fno-lto -gno-split-dwarf)

set(BASE_SOURCES arena.c error.c list.c map.c text.c)
list(TRANSFORM BASE_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/base/)
add_executable(layout_generator generate.c ../dwarf_files.c ../dwarf_index.c ../dwarf_layouts.c ../members.c
                                ${BASE_SOURCES})
target_include_directories(layout_generator PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(layout_generator PRIVATE triage_warnings PkgConfig::ELFUTILS)

add_custom_command(OUTPUT public_tables.c
                   COMMAND layout_generator public_tables.c $<TARGET_OBJECTS:layout_probe>
                   DEPENDS layout_generator layout_probe $<TARGET_OBJECTS:layout_probe>
                   COMMENT "Measuring the public layouts" VERBATIM)
add_library(public_layouts OBJECT ${CMAKE_CURRENT_BINARY_DIR}/public_tables.c)
target_link_libraries(public_layouts PRIVATE triage_options PkgConfig::ELFUTILS)
