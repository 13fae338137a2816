# Every part of an installed tree finds the others by a relative path, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(SETAE_BUNDLE "" CACHE STRING "The folder under the prefix that holds bundled libraries, if any")
if(SETAE_BUNDLE)
  set_target_properties(setae_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${SETAE_BUNDLE}")
  set_target_properties(setae_view PROPERTIES INSTALL_RPATH "$ORIGIN/../../${SETAE_BUNDLE}")
endif()

install(TARGETS setae_cli setae-preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
include(platforms.cmake)
install(TARGETS setae setae_static EXPORT setae INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/include/setae.h TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)

file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(setae.pc.in setae.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/setae.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/setae)
install(EXPORT setae NAMESPACE setae:: FILE setae-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(setae-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/setae-config-version.cmake
        DESTINATION ${package_directory})

install(FILES completion.bash RENAME setae
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# The pages are made by running the program.
if(NOT CMAKE_CROSSCOMPILING)
  set(pages ${PROJECT_BINARY_DIR}/share/man/man1)
  add_custom_command(OUTPUT ${pages}/setae.1
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-man-pages $<TARGET_FILE:setae_cli>
                             ${pages}
                     DEPENDS setae_cli setae_view write-man-pages help-to-man.awk VERBATIM)
  add_custom_target(man_pages ALL DEPENDS ${pages}/setae.1)
  install(DIRECTORY ${pages} TYPE MAN)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Setae authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Setae records where every thread of a program and of its children ran or waited,
and writes a file that opens in the Firefox Profiler.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1, libc6-dbg")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/triggers)
file(WRITE ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA} "activate-noawait ldconfig\n")
include(CPack)
