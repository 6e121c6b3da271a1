# What only a whole process or a real shell can show.
foreach(name command-line completions layers)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE:rdmacore-triage>)
endforeach()

add_test(NAME options COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/options.sh $<TARGET_FILE:rdmacore-triage>
                              ${PROJECT_BINARY_DIR}/quick-cores/verbs/gcc-O2 ${JSONSCHEMA})
set_tests_properties(options PROPERTIES FIXTURES_REQUIRED quick-cores)

add_test(NAME backtraces COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/backtraces.sh $<TARGET_FILE:rdmacore-triage>
                                 ${PROJECT_BINARY_DIR}/quick-cores ${JSONSCHEMA})
set_tests_properties(backtraces PROPERTIES FIXTURES_REQUIRED quick-cores)
add_test(NAME logs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/logs.sh $<TARGET_FILE:rdmacore-triage>
                                 ${PROJECT_BINARY_DIR}/quick-cores ${JSONSCHEMA})
set_tests_properties(logs PROPERTIES FIXTURES_REQUIRED quick-cores LABELS full-only)

add_test(NAME stored-files COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/stored-files.sh $<TARGET_FILE:rdmacore-triage>
                                   ${PROJECT_BINARY_DIR}/quick-cores)
set_tests_properties(stored-files PROPERTIES FIXTURES_REQUIRED quick-cores)

add_test(NAME formats COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/formats.sh $<TARGET_FILE:rdmacore-triage>
                              $<TARGET_FILE:pages-crowd> $<TARGET_FILE:fake-mlx5>)
set_tests_properties(formats PROPERTIES FIXTURES_REQUIRED cores)

foreach(name inputs bundle binaries unpack debuginfod)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE:rdmacore-triage>
                                $<TARGET_FILE:verbs-gcc-O2> $<TARGET_FILE:fake-mlx5>)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

foreach(name run run-in-ci live collect doctor)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE:rdmacore-triage>
                                $<TARGET_FILE:capture-subject> $<TARGET_FILE:verbs-gcc-O2-stripped>
                                $<TARGET_FILE:threads-gcc-O2-stripped> $<TARGET_FILE:fake-mlx5>
                                $<TARGET_FILE:staged-host> $<TARGET_FILE:exiting> $<TARGET_FILE:exiting-asan>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

add_test(NAME two-looks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/two-looks.sh $<TARGET_FILE:rdmacore-triage>
                                $<TARGET_FILE:hangs-gcc-O2-stripped> $<TARGET_FILE:hangs-running> $<TARGET_FILE:fake-mlx5>)
set_tests_properties(two-looks PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)

add_test(NAME hangs-in-guest COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/hangs-in-guest.sh $<TARGET_FILE:rdmacore-triage>
                                     ${PROJECT_BINARY_DIR})
set_tests_properties(hangs-in-guest PROPERTIES FIXTURES_REQUIRED cores LABELS full-only SKIP_RETURN_CODE 77)

add_test(NAME record COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/record.sh $<TARGET_FILE:rdmacore-triage>
                             $<TARGET_FILE:rdmacore-recorder> $<TARGET_FILE:fake-mlx5> $<TARGET_FILE:recorded-conduct>
                             $<TARGET_FILE:verbs-gcc-O2-static>)
set_tests_properties(record PROPERTIES TIMEOUT 300 LABELS full-only)

add_test(NAME starved COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/starved.sh $<TARGET_FILE:rdmacore-triage> $<TARGET_FILE:long-lines>)
set_tests_properties(starved PROPERTIES SKIP_RETURN_CODE 77 LABELS full-only)

add_test(NAME generated COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/generated.sh $<TARGET_FILE:rdmacore-triage> ${PROJECT_BINARY_DIR})

add_executable(nameless-cm nameless_cm.c)
target_link_libraries(nameless-cm PRIVATE fixture_options rdmacm ibverbs nl-route-3 nl-3)
target_compile_options(nameless-cm PRIVATE -O2)
target_link_options(nameless-cm PRIVATE -static -s)
add_test(NAME nameless-cm COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/nameless-cm.sh $<TARGET_FILE:rdmacore-triage>
                                  $<TARGET_FILE:nameless-cm>)

foreach(name progress reads)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE:rdmacore-triage>
                                 $<TARGET_FILE:objects-gcc-O2-stripped> $<TARGET_FILE:fake-mlx5>)
endforeach()

add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python.sh $<TARGET_FILE:rdmacore-triage> ${JSONSCHEMA} /usr/bin/python3)
foreach(version 3.8 3.14)
  add_test(NAME python-${version} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python.sh $<TARGET_FILE:rdmacore-triage> ${JSONSCHEMA}
                                          ${version} ${PROJECT_BINARY_DIR}/python/${version})
  set_tests_properties(python-${version} PROPERTIES SKIP_RETURN_CODE 77 LABELS full-only)
endforeach()

# hook-in-guest.sh runs in the boot that makes the guest's cores; this is its outcome.
add_test(NAME hook-in-guest COMMAND cat ${PROJECT_BINARY_DIR}/fixtures/guest/hook.txt)
set_tests_properties(hook-in-guest PROPERTIES FIXTURES_REQUIRED cores PASS_REGULAR_EXPRESSION "all passed"
                                              SKIP_REGULAR_EXPRESSION "skipped:")

# These need zsh and fish, Chromium, rpm, a debuginfod server, and the guest.
set_tests_properties(completions formats binaries debuginfod hook-in-guest PROPERTIES LABELS full-only)
