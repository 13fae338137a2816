find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf liblzma libdeflate libzstd)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_library(IBERTY_LIBRARY NAMES libiberty.a REQUIRED)
# Debian gives libiberty's headers a folder, and Red Hat does not.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)

# Everything on the recorder's side but the command line, so that tests link the same code.
set(core_folders common code record read commands/recorder)
list(TRANSFORM core_folders APPEND "/*.c" OUTPUT_VARIABLE core_patterns)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${core_patterns})

add_library(setae_core STATIC ${core_sources})
target_include_directories(setae_core PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(setae_core SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
target_compile_definitions(setae_core PUBLIC SETAE_VERSION="${PROJECT_VERSION}")
target_link_libraries(setae_core PUBLIC PkgConfig::GLIB PkgConfig::ELFUTILS PkgConfig::YAJL
                                        PkgConfig::ZLIB ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS} m
                                        pthread rt)

include(GNUInstallDirs)
file(RELATIVE_PATH libdir_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE record/rings/preload.c PROPERTY COMPILE_DEFINITIONS
             SETAE_LIBDIR_FROM_BINDIR="${libdir_from_bindir}")

file(GLOB cli_sources CONFIGURE_DEPENDS commands/cli/*.c)
add_executable(setae_cli ${cli_sources})
set_target_properties(setae_cli PROPERTIES OUTPUT_NAME setae)
target_link_libraries(setae_cli PRIVATE setae_core)

include(read/formats/formats.cmake)
include(read/render/page/page.cmake)
include(commands/viewer/viewer.cmake)
add_subdirectory(program/library)
