#include <benchmark/benchmark.h>
#include <grpcpp/grpcpp.h>

#include "exchange.h"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("gRPC", grpc::Version());
  tensorwire::bench::add_predict_rows();
  tensorwire::bench::add_infer_rows();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
