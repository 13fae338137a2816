# Programs through which the end-to-end tests reach one stage alone.
file(GLOB tool_sources CONFIGURE_DEPENDS *.c)
foreach(source ${tool_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE setae_core)
endforeach()
