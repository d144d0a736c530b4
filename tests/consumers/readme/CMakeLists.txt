# A user's project, which builds the README's example against the core and Eigen alone.
cmake_minimum_required(VERSION 3.25)
project(readme LANGUAGES CXX)

if(GIT_URL)
  set(build_type "${CMAKE_BUILD_TYPE}")
  include(FetchContent)
  FetchContent_Declare(tensorwire GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_COMMIT})
  FetchContent_MakeAvailable(tensorwire)

  get_directory_property(folders DIRECTORY ${tensorwire_SOURCE_DIR} SUBDIRECTORIES)
  list(FILTER folders EXCLUDE REGEX "/(src|proto)$")
  if(folders OR TARGET tensorwire_cli)
    message(FATAL_ERROR "The subproject adds more than its libraries: ${folders}")
  endif()
  if(NOT CMAKE_BUILD_TYPE STREQUAL build_type)
    message(FATAL_ERROR "The subproject changed the build type")
  endif()
else()
  find_package(tensorwire 0.1 REQUIRED COMPONENTS core eigen)
endif()

add_executable(readme ${EXAMPLE})
target_link_libraries(readme PRIVATE tensorwire::core tensorwire::eigen)
