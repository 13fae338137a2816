# lib/setae/$PLATFORM/libsetae-preload.so, for each name that a loader may put for the variable:
# a link to the runtime where that is the CPU it was built for, and else an empty library.
set(platforms_of_X86_64 x86_64 haswell xeon_phi)
set(platforms_of_AARCH64 aarch64)
set(platforms_of_386 i586 i686)
set(platforms_of_ARM v7l v8l)
set(platform_root ${PROJECT_BINARY_DIR}/lib/setae)
set(preload_name libsetae-preload.so)
string(TOUPPER ${CMAKE_SYSTEM_PROCESSOR} own_machine)

# musl's loader takes the name as it stands, a shell that evaluates it leaves it out, and make
# takes its first letter for a variable.
foreach(platform ${platforms_of_${own_machine}} "$PLATFORM" . LATFORM)
  file(MAKE_DIRECTORY ${platform_root}/${platform})
  file(RELATIVE_PATH target ${platform_root}/${platform} ${PROJECT_BINARY_DIR}/lib/${preload_name})
  file(CREATE_LINK ${target} ${platform_root}/${platform}/${preload_name} SYMBOLIC)
endforeach()

set(other_machines X86_64 AARCH64 386 ARM)
list(REMOVE_ITEM other_machines ${own_machine})
set(empty_libraries)
foreach(machine ${other_machines})
  add_library(setae_empty_${machine} OBJECT empty_library.c)
  target_compile_definitions(setae_empty_${machine} PRIVATE EMPTY_MACHINE=EM_${machine}
                             EMPTY_BITS=$<IF:$<IN_LIST:${machine},386$<SEMICOLON>ARM>,32,64>)
  foreach(platform ${platforms_of_${machine}})
    set(library ${platform_root}/${platform}/${preload_name})
    add_custom_command(OUTPUT ${library}
                       COMMAND ${CMAKE_OBJCOPY} -O binary -j .file
                               $<TARGET_OBJECTS:setae_empty_${machine}> ${library}
                       DEPENDS $<TARGET_OBJECTS:setae_empty_${machine}> VERBATIM)
    list(APPEND empty_libraries ${library})
  endforeach()
endforeach()
add_custom_target(setae_empty_libraries ALL DEPENDS ${empty_libraries})
add_dependencies(setae-preload setae_empty_libraries)
install(DIRECTORY ${platform_root} DESTINATION ${CMAKE_INSTALL_LIBDIR})
