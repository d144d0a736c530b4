// Serves two models on 127.0.0.1 until it is interrupted. `--port 0` takes any free port.
//
//   echo         answers with its inputs, under the same names
//   classifier   "points", float32 [n, 2] -> "probabilities", float32 [n, 3]; "classes", int64 [n]

#include <grpcpp/grpcpp.h>
#include <tensorwire/eigen.h>
#include <tensorwire/grpc.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <string>

#include "port_option.h"

namespace {

// A dense layer and a softmax: which of three directions, 120 degrees apart, each point lies in.
// The service answers an error from value() with INVALID_ARGUMENT.
grpc::Status classify(const tensorwire::NamedTensors& inputs, tensorwire::NamedTensors& outputs) {
  const auto points = inputs.matrix<float>("points").value();
  if (points.cols() != 2) {
    return {grpc::StatusCode::INVALID_ARGUMENT,
            "tensor \"points\": expected 2 columns, found " + std::to_string(points.cols())};
  }
  const Eigen::Matrix<float, 2, 3> weights{{1.0F, -0.5F, -0.5F}, {0.0F, 0.866F, -0.866F}};

  Eigen::ArrayX3f scores = points.lazyProduct(weights);
  Eigen::VectorX<std::int64_t> classes(points.rows());
  for (Eigen::Index i = 0; i < scores.rows(); ++i) {
    auto row = scores.row(i);
    row = (row - row.maxCoeff(&classes[i])).exp();
    row /= row.sum();
  }
  outputs.set("probabilities", scores).value();
  outputs.set("classes", classes).value();
  return grpc::Status::OK;
}

grpc::Status predict(grpc::ServerContext& /*context*/, const tensorwire::PredictRequest& request,
                     tensorwire::PredictResponse& response) {
  if (request.model.name == "classifier") return classify(request.inputs, response.outputs);
  if (request.model.name == "echo") {
    response.outputs = request.inputs;
    return grpc::Status::OK;
  }
  return {grpc::StatusCode::NOT_FOUND, R"(no such model: there are "echo" and "classifier")"};
}

}  // namespace

int main(int argc, char** argv) {
  const auto port = port_option(argc, argv);
  if (!port) return 2;

  // Blocked before gRPC starts its threads, so that only sigwait sees them.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  // Replies in tensor_content, which is sent without a copy whatever the dtype.
  tensorwire::PredictService service(predict,
                                     {.encode = {.encoding = tensorwire::Encoding::automatic}});
  int bound_port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:" + std::to_string(*port), grpc::InsecureServerCredentials(),
                           &bound_port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // or a port in use would be shared
  builder.SetMaxReceiveMessageSize(256 << 20);
  builder.RegisterService(&service);
  const auto server = builder.BuildAndStart();
  if (server == nullptr) {
    std::cerr << "cannot listen on 127.0.0.1:" << *port << '\n';
    return 1;
  }
  std::cout << "listening on 127.0.0.1:" << bound_port << '\n' << std::flush;

  int received = 0;
  sigwait(&stop, &received);
  server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(5));
}
