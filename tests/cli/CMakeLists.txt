# What only a whole process or a real shell can show.
foreach(name command-line completions layers)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE:rdmacore-triage>)
endforeach()
