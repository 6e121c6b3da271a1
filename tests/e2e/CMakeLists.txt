# Debian's own, ahead of any that a Python environment puts on the PATH.
find_program(JSONSCHEMA jsonschema HINTS /usr/bin REQUIRED)

file(GLOB E2E_SOURCES CONFIGURE_DEPENDS *.c)
add_executable(e2e-tests ${E2E_SOURCES})
target_link_libraries(e2e-tests PRIVATE triage PkgConfig::CRITERION)
target_compile_definitions(e2e-tests PRIVATE
  E2E_PROGRAM="$<TARGET_FILE:rdmacore-triage>"
  E2E_FAKE_MLX5="$<TARGET_FILE:fake-mlx5>"
  E2E_JSONSCHEMA="${JSONSCHEMA}"
  E2E_CORES_DIR="${PROJECT_BINARY_DIR}/cores"
  E2E_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  E2E_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_test(NAME e2e COMMAND e2e-tests)
set_tests_properties(e2e PROPERTIES FIXTURES_REQUIRED cores)
