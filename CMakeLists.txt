cmake_minimum_required(VERSION 3.18)
project(setae VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Wall-clock profiler for whole process trees")

option(SETAE_WERROR "Treat compiler warnings as errors" OFF)
option(SETAE_TESTS "Build the unit tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installed one, so the parts find each other in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers $<$<BOOL:${SETAE_WERROR}>:-Werror>)

add_subdirectory(src)
if(SETAE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
