# What the writers need beyond their C files: pprof's message code.
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/pprof.pb-c.c ${generated}/pprof.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${generated} -I${CMAKE_CURRENT_LIST_DIR} pprof.proto
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/pprof.proto)
target_sources(setae_core PRIVATE ${generated}/pprof.pb-c.c)
target_include_directories(setae_core PRIVATE ${generated})
target_link_libraries(setae_core PUBLIC PkgConfig::PROTOBUF_C)
