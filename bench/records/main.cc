#include <benchmark/benchmark.h>

#include <string>

#include "rows.h"
#include "tensorwire/kernels.h"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("kernels", std::string(tensorwire::active_kernels()));
  tensorwire::bench::add_example_rows();
  tensorwire::bench::add_record_rows();
  tensorwire::bench::add_reader_rows();
  tensorwire::bench::add_field_rows();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
