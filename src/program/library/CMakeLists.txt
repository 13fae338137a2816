# The code that is loaded into the profiled program. It needs libc alone.
set(src ${CMAKE_CURRENT_SOURCE_DIR}/../..)
file(GLOB safe_sources CONFIGURE_DEPENDS ${src}/program/runtime/safe/*.c
                                        ${src}/program/runtime/languages/*/notes.c
                                        ${src}/common/wire/*/*.c)
file(GLOB runtime_sources CONFIGURE_DEPENDS ${src}/program/runtime/*.c
                                            ${src}/program/runtime/files/*.c
                                            ${src}/program/runtime/heap/*.c
                                            ${src}/program/runtime/languages/*.c
                                            ${src}/program/runtime/languages/*/*.c
                                            ${src}/program/runtime/waits/*.c)
file(GLOB hook_sources CONFIGURE_DEPENDS ${src}/program/preload/*.c)
list(FILTER runtime_sources EXCLUDE REGEX "/(recorder_command|notes).c$")
list(FILTER hook_sources EXCLUDE REGEX "/(entry|any_libc).c$")
set(command_source ${src}/program/runtime/recorder_command.c)

file(RELATIVE_PATH bindir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
include_directories(${src} ${PROJECT_SOURCE_DIR}/include)
add_compile_definitions(SETAE_INSIDE_ SETAE_BINDIR_FROM_LIBDIR="${bindir_from_libdir}")
# No lazy binding in a signal handler; tail calls that keep our frames out of stacks in any build;
# hooks that pass on NULL where libc's header says that none may come.
add_compile_options(-O2 -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -fno-plt -fno-lto
                    -fno-stack-protector -fno-delete-null-pointer-checks -fasynchronous-unwind-tables)
add_link_options(LINKER:-z,now LINKER:-z,nodelete LINKER:-z,defs LINKER:--as-needed)

add_library(setae_safe OBJECT ${safe_sources})
add_library(setae_runtime OBJECT ${runtime_sources} ${src}/common/wire/environment.c
                                 ${src}/common/wire/search.c ${src}/common/wire/session.c)
add_library(setae_linked OBJECT api.c rebind.c ${hook_sources})
# Before glibc 2.34 these are libraries of their own.
set(libc_parts pthread ${CMAKE_DL_LIBS})
set(common_objects $<TARGET_OBJECTS:setae_safe> $<TARGET_OBJECTS:setae_runtime>)

add_library(setae-preload MODULE ${common_objects} ${command_source} ${hook_sources}
                                 ${src}/program/preload/entry.c ${src}/program/preload/any_libc.c)
target_compile_definitions(setae-preload PRIVATE SETAE_INTERPOSES)
# Every process pays for each of its segments, and for each page of them that it touches.
target_link_options(setae-preload PRIVATE -nostartfiles LINKER:-z,noseparate-code
                    LINKER:--sort-section=name)

add_library(setae SHARED ${common_objects} ${command_source} $<TARGET_OBJECTS:setae_linked>)
target_link_libraries(setae PRIVATE ${libc_parts})
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libsetae.map)
target_link_options(setae PRIVATE LINKER:--version-script=${version_script})
set_target_properties(setae PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                       LINK_DEPENDS ${version_script})

# The archive holds one object whose inner names are local, so that none clashes with a program's.
add_library(setae_static_command OBJECT ${command_source})
target_compile_definitions(setae_static_command PRIVATE
                           SETAE_INSTALLED_PROGRAM="${CMAKE_INSTALL_FULL_BINDIR}/setae"
                           SETAE_BUILT_PROGRAM="${PROJECT_BINARY_DIR}/bin/setae")
set(static_objects ${common_objects} $<TARGET_OBJECTS:setae_linked>
                   $<TARGET_OBJECTS:setae_static_command>)
add_custom_command(OUTPUT setae.o
                   COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o setae.o ${static_objects}
                   COMMAND ${CMAKE_OBJCOPY} --localize-hidden setae.o
                   DEPENDS ${static_objects} COMMAND_EXPAND_LISTS VERBATIM)
add_library(setae_static STATIC setae.o)
set_target_properties(setae_static PROPERTIES OUTPUT_NAME setae LINKER_LANGUAGE C
                                              ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(setae_static INTERFACE ${libc_parts})
foreach(library setae setae_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
