cmake_minimum_required(VERSION 3.25)
project(tensorwire VERSION 0.3.0 LANGUAGES CXX
  DESCRIPTION "Moves tensors between models, records, requests and aligned memory in one pass")

include(cmake/Options.cmake)
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Schemas.cmake)

# A parent project compiles only the libraries that it links.
set(on_demand "")
if(NOT PROJECT_IS_TOP_LEVEL AND NOT TENSORWIRE_INSTALL AND NOT TENSORWIRE_BUILD_CLI)
  set(on_demand EXCLUDE_FROM_ALL)
endif()
if(Protobuf_FOUND)
  add_subdirectory(proto ${on_demand})
endif()
add_subdirectory(src ${on_demand})

if(TARGET tensorwire_cli)
  # The Python module holds the command's code too, and so can use the objects of any build.
  target_compile_options(tensorwire_cli PRIVATE -fPIC)
endif()
if(TENSORWIRE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(TENSORWIRE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(TENSORWIRE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(TENSORWIRE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(TENSORWIRE_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packaging.cmake)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Summary.cmake)
endif()
