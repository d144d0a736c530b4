# pip's build, for which scikit-build-core sets SKBUILD, needs the libraries and the command alone.
set(tensorwire_builds_all ${PROJECT_IS_TOP_LEVEL})
set(tensorwire_wants_grpc ON)
if(SKBUILD)
  set(tensorwire_builds_all OFF)
  set(tensorwire_wants_grpc OFF)
endif()

option(TENSORWIRE_BUILD_TESTS "Build the tests" ${tensorwire_builds_all})
option(TENSORWIRE_BUILD_BENCHMARKS "Build the benchmarks" ${tensorwire_builds_all})
option(TENSORWIRE_BUILD_EXAMPLES "Build the examples" ${tensorwire_builds_all})
option(TENSORWIRE_BUILD_CLI "Build the tensorwire command" ${PROJECT_IS_TOP_LEVEL})
option(TENSORWIRE_BUILD_PYTHON "Build the Python package's module (needs nanobind and NumPy)" OFF)
option(TENSORWIRE_BUILD_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)
option(TENSORWIRE_WITH_PROTOBUF "Build the protobuf layer if protobuf is found" ON)
option(TENSORWIRE_WITH_GRPC "Build the gRPC layer if gRPC is found" ${tensorwire_wants_grpc})
option(TENSORWIRE_INSTALL "Add install rules" ${tensorwire_builds_all})
option(TENSORWIRE_WERROR "Treat warnings in the source as errors" OFF)
option(TENSORWIRE_UNITY_BUILD "Compile each library and program as one unit" ON)
set(TENSORWIRE_LIBRARY_OPTIONS "" CACHE STRING "Compiler options for the libraries' own code alone")

# Most of the compile time goes to headers, and one unit parses them once.
set(CMAKE_UNITY_BUILD ${TENSORWIRE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
