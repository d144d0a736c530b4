# Fails if the command names the library's internals, or includes a file from outside its folder.
file(GLOB_RECURSE sources ${CMAKE_CURRENT_LIST_DIR}/*.cc ${CMAKE_CURRENT_LIST_DIR}/*.h)
foreach(source IN LISTS sources)
  file(STRINGS ${source} lines REGEX "detail::|::detail|#include.*(\\.\\./|/detail/)")
  if(lines)
    message(FATAL_ERROR "${source} may use only the public API, but has: ${lines}")
  endif()
endforeach()
