# A user's project, which links the installed layers that need protobuf.
cmake_minimum_required(VERSION 3.25)
project(layers LANGUAGES CXX)

find_package(tensorwire 0.1 REQUIRED)

add_executable(model ${EXAMPLE})
target_link_libraries(model PRIVATE tensorwire::weights tensorwire::eigen)

add_executable(layers layers.cc)
target_link_libraries(layers PRIVATE tensorwire::tensorwire tensorwire::protos)
if(tensorwire_grpc_FOUND)
  target_link_libraries(layers PRIVATE tensorwire::grpc)
  target_compile_definitions(layers PRIVATE WITH_GRPC)
endif()
if(NOT EXISTS ${tensorwire_SCHEMA_DIR}/tensorwire/tensor.proto)
  message(FATAL_ERROR "No schemas in ${tensorwire_SCHEMA_DIR}")
endif()
