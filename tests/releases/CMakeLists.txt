# Builds the examples of a release, and its tests of the public API and the command, against an
# installed tensorwire of today. RELEASE is a checkout of that release.
cmake_minimum_required(VERSION 3.25)
project(release LANGUAGES CXX)

find_package(tensorwire 0.1 REQUIRED)
find_package(GTest REQUIRED)
find_program(command tensorwire PATHS ${tensorwire_ROOT}/bin NO_DEFAULT_PATH REQUIRED)
add_executable(tensorwire_cli IMPORTED)
set_target_properties(tensorwire_cli PROPERTIES IMPORTED_LOCATION ${command})

# What the release's own folders expect from its top level.
set(PROJECT_SOURCE_DIR ${RELEASE})
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
include(${RELEASE}/cmake/Schemas.cmake)
enable_testing()

function(tensorwire_source_target target)
endfunction()

function(tensorwire_test_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${target} ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${RELEASE}/tests)
  target_compile_definitions(${target} PRIVATE TENSORWIRE_SOURCE_DIR="${RELEASE}")
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
endfunction()

add_library(tensorwire_predict_stubs STATIC)
block()
  set(CMAKE_CURRENT_SOURCE_DIR ${RELEASE}/proto)
  tensorwire_compile_schemas(tensorwire_predict_stubs GRPC SCHEMAS stubs/prediction_service)
endblock()
target_link_libraries(tensorwire_predict_stubs PUBLIC tensorwire::protos gRPC::grpc++)

add_subdirectory(${RELEASE}/examples examples)
foreach(folder api codec io eigen support message cli grpc)
  add_subdirectory(${RELEASE}/tests/${folder} tests/${folder})
endforeach()
