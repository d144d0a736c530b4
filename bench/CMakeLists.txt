find_package(benchmark QUIET)
find_path(TENSORWIRE_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(NOT benchmark_FOUND OR NOT TENSORWIRE_PROTOZERO_INCLUDE_DIR OR NOT TARGET tensorwire::eigen
    OR NOT TARGET tensorwire::protos)
  message(STATUS
    "Not building the benchmarks, which need Google Benchmark, protozero, Eigen and protobuf")
  return()
endif()

# The harness, for every program whose rows report.py shows.
add_library(tensorwire_race STATIC race.cc)
tensorwire_source_target(tensorwire_race)
target_include_directories(tensorwire_race PUBLIC .)
target_link_libraries(tensorwire_race PUBLIC benchmark::benchmark)

add_executable(tensorwire_bench
  conversion_rows.cc file_rows.cc float_rows.cc main.cc matrix_rows.cc memory_use.cc message_rows.cc models.cc
  string_rows.cc varint_rows.cc workload.cc)
tensorwire_source_target(tensorwire_bench)
set_target_properties(tensorwire_bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(tensorwire_bench SYSTEM PRIVATE ${TENSORWIRE_PROTOZERO_INCLUDE_DIR})
target_link_libraries(tensorwire_bench PRIVATE
  tensorwire_race tensorwire::core tensorwire::eigen tensorwire::protobuf tensorwire::protos)
target_compile_definitions(tensorwire_bench PRIVATE
  TENSORWIRE_BENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, $<CONFIG>"
  TENSORWIRE_BENCH_XSIMD="${xsimd_VERSION}" TENSORWIRE_BENCH_EIGEN="${Eigen3_VERSION}")

# The kernels that no call of the core shows alone.
add_executable(tensorwire_kernel_bench kernel_bench.cc)
tensorwire_source_target(tensorwire_kernel_bench)
target_include_directories(tensorwire_kernel_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tensorwire_kernel_bench PRIVATE
  tensorwire_race tensorwire_simd benchmark::benchmark)

# report.py runs every program here whose name ends in _bench.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(TARGET tensorwire::weights)
  add_subdirectory(weights)
endif()
if(TARGET tensorwire::records)
  add_subdirectory(records)
endif()
if(TARGET tensorwire::grpc)
  add_subdirectory(serving)
endif()

add_executable(tensorwire_growth growth.cc memory_use.cc)
tensorwire_source_target(tensorwire_growth)
target_include_directories(tensorwire_growth SYSTEM PRIVATE ${TENSORWIRE_PROTOZERO_INCLUDE_DIR})
target_link_libraries(tensorwire_growth PRIVATE tensorwire::protobuf tensorwire::protos)
