# Each test_*.c is one GLib test program.
file(GLOB unit_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE setae_core)
  add_test(NAME ${name} COMMAND ${name})
  # With this option GLib leaks its old directory names, on purpose.
  file(STRINGS ${source} leaks REGEX G_TEST_OPTION_ISOLATE_DIRS)
  if(leaks)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
  endif()
endforeach()
