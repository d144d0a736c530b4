cmake_minimum_required(VERSION 3.25)
project(tensorwire VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Moves tensors between TensorProto and aligned memory in one pass")

include(cmake/Options.cmake)
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Schemas.cmake)

if(Protobuf_FOUND)
  add_subdirectory(proto)
endif()
add_subdirectory(src)

if(TENSORWIRE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
