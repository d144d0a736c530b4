#include <benchmark/benchmark.h>

#include <protozero/version.hpp>
#include <string>

#include "workload.h"

namespace {

std::string dotted(int major, int minor, int patch) {
  return std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch);
}

void describe_build() {
  constexpr int protobuf = GOOGLE_PROTOBUF_VERSION;
  benchmark::AddCustomContext("kernels", std::string(tensorwire::active_kernels()));
  benchmark::AddCustomContext("compiler", TENSORWIRE_BENCH_COMPILER);
  benchmark::AddCustomContext("protobuf",
                              dotted(protobuf / 1000000, protobuf / 1000 % 1000, protobuf % 1000));
  benchmark::AddCustomContext("protozero", PROTOZERO_VERSION_STRING);
  benchmark::AddCustomContext("xsimd", TENSORWIRE_BENCH_XSIMD);
  benchmark::AddCustomContext("Eigen", TENSORWIRE_BENCH_EIGEN);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  describe_build();
  tensorwire::bench::add_varint_rows();
  tensorwire::bench::add_float_rows();
  tensorwire::bench::add_conversion_rows();
  tensorwire::bench::add_matrix_rows();
  tensorwire::bench::add_string_rows();
  tensorwire::bench::add_file_rows();
  tensorwire::bench::add_message_rows();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
