pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB UNIT_SOURCES CONFIGURE_DEPENDS unit/*.c support/*.c)
add_executable(unit-tests ${UNIT_SOURCES})
target_link_libraries(unit-tests PRIVATE triage PkgConfig::CRITERION)
link_data_folder()
add_test(NAME unit COMMAND unit-tests)
add_subdirectory(layout_samples)
add_subdirectory(e2e)
