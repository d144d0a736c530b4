option(TENSORWIRE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENSORWIRE_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TENSORWIRE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(TENSORWIRE_BUILD_CLI "Build the tensorwire command" ${PROJECT_IS_TOP_LEVEL})
option(TENSORWIRE_BUILD_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)
option(TENSORWIRE_WITH_PROTOBUF "Build the protobuf layer if protobuf is found" ON)
option(TENSORWIRE_WITH_GRPC "Build the gRPC layer if gRPC is found" ON)
option(TENSORWIRE_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(TENSORWIRE_WERROR "Treat warnings in the source as errors" OFF)
option(TENSORWIRE_UNITY_BUILD "Compile each library and program as one unit" ON)
set(TENSORWIRE_LIBRARY_OPTIONS "" CACHE STRING "Compiler options for the libraries' own code alone")

# Most of the compile time goes to headers, and one unit parses them once.
set(CMAKE_UNITY_BUILD ${TENSORWIRE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
