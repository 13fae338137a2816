cmake_minimum_required(VERSION 3.18)
project(setae VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Wall-clock profiler for whole process trees")

option(SETAE_WERROR "Treat compiler warnings as errors" OFF)
option(SETAE_TESTS "Build the unit tests" ON)
option(SETAE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SETAE_FUZZ "Link the fuzz targets with libFuzzer; needs clang" OFF)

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

# The libraries are loaded into programs that have no sanitizer runtime, so their checks just trap.
if(SETAE_SANITIZE)
  add_compile_options(-fsanitize=undefined -fsanitize-undefined-trap-on-error)
endif()

add_subdirectory(src)
if(SETAE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined $<$<BOOL:${SETAE_FUZZ}>:-fsanitize=fuzzer-no-link>)
  target_compile_options(setae_core PUBLIC ${sanitizers} -fno-sanitize-undefined-trap-on-error
                                           -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # Linked statically, the runtime does not mind what LD_PRELOAD holds.
  target_link_options(setae_core PUBLIC ${sanitizers}
                      "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
add_subdirectory(examples)
add_subdirectory(packaging)
if(SETAE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/tools)
endif()
