# Files whose DWARF the layout tests read. They are never loaded or run.
enable_language(CXX ASM)
find_program(DWZ dwz REQUIRED)

function(add_layout_sample name kind)
  cmake_parse_arguments(PARSE_ARGV 2 SAMPLE "" "" "SOURCES;OPTIONS")
  add_library(layout_sample_${name} ${kind} ${SAMPLE_SOURCES})
  set_target_properties(layout_sample_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_compile_options(layout_sample_${name} PRIVATE ${SAMPLE_OPTIONS})
  add_dependencies(unit-tests layout_sample_${name})
endfunction()

set(UNITS first.c second.c third.c)
add_layout_sample(dwarf5 MODULE SOURCES ${UNITS} OPTIONS -gdwarf-5)
add_layout_sample(dwarf2 MODULE SOURCES ${UNITS} OPTIONS -gdwarf-2)
add_layout_sample(type_units MODULE SOURCES ${UNITS} OPTIONS -gdwarf-4 -fdebug-types-section)
add_layout_sample(objects STATIC SOURCES ${UNITS} OPTIONS -g)
add_layout_sample(no_dwarf MODULE SOURCES first.c OPTIONS -g0)
add_layout_sample(classes MODULE SOURCES classes.cpp OPTIONS -std=c++17 -g)
add_layout_sample(hostile MODULE SOURCES hostile.s OPTIONS -g0)
set_target_properties(layout_sample_hostile PROPERTIES LINKER_LANGUAGE C)

add_layout_sample(dwz MODULE SOURCES ${UNITS} OPTIONS -gdwarf-4)
add_custom_command(TARGET layout_sample_dwz POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E copy dwz.so dwz_twin.so
                   COMMAND ${DWZ} -m dwz_shared.debug dwz.so dwz_twin.so
                   WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} VERBATIM)

target_compile_definitions(unit-tests PRIVATE LAYOUT_SAMPLES="${CMAKE_CURRENT_BINARY_DIR}/"
                                              LAYOUT_SAMPLE_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/")
