# The program behind `setae view`, which alone links the HTTP library.
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
add_executable(setae_view commands/viewer/main.c commands/viewer/peer.c commands/viewer/server.c
                          commands/cli/options.c commands/cli/reading.c)
set_target_properties(setae_view PROPERTIES
  OUTPUT_NAME setae-view RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/setae)
target_link_libraries(setae_view PRIVATE setae_core PkgConfig::MICROHTTPD)
set_property(SOURCE commands/cli/view.c PROPERTY COMPILE_DEFINITIONS
             SETAE_VIEWER_FROM_BINDIR="../libexec/setae/setae-view")
install(TARGETS setae_view DESTINATION libexec/setae)
