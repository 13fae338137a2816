# page.c embeds the files beside it.
set(page ${CMAKE_CURRENT_LIST_DIR})
file(GLOB page_parts CONFIGURE_DEPENDS ${page}/*.html ${page}/*.css ${page}/*.js)
set_source_files_properties(${page}/page.c PROPERTIES
  OBJECT_DEPENDS "${page_parts}" COMPILE_DEFINITIONS SETAE_PAGE_FOLDER="${page}")
