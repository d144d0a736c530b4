// Asks infer_server or batching_server what its model "classifier" takes, and about three points.

#include <grpcpp/grpcpp.h>
#include <tensorwire/eigen.h>
#include <tensorwire/grpc.h>

#include <chrono>
#include <iostream>

#include "loopback.h"
#include "port_option.h"

namespace {

struct Context : grpc::ClientContext {
  Context() { set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30)); }
};

bool failed(const char* call, const grpc::Status& status) {
  if (!status.ok()) std::cerr << call << " failed: " << status.error_message() << '\n';
  return !status.ok();
}

}  // namespace

int main(int argc, char** argv) try {
  const auto port = port_option(argc, argv);
  if (!port) return 2;
  const tensorwire::InferClient client(channel_to(*port));

  Context asking;
  tensorwire::ModelMetadata model;
  if (failed("metadata", client.metadata(asking, "classifier", model))) return 1;
  for (const tensorwire::TensorMetadata& input : model.inputs) {
    std::cout << "input " << input.name << ": " << (input.dtype ? to_string(*input.dtype) : "?")
              << ' ' << to_string(input.shape) << '\n';
  }

  const Eigen::MatrixXf points{{2.0F, 0.1F}, {-1.0F, 1.5F}, {-0.5F, -2.0F}};
  tensorwire::InferRequest request{.model = "classifier"};
  request.inputs.set("points", points).value();
  Context calling;
  tensorwire::InferResponse response;
  if (failed("infer", client.infer(calling, request, response))) return 1;

  std::cout << "probabilities:\n" << response.outputs.matrix<float>("probabilities").value();
  std::cout << "\nclasses: " << response.outputs.vector<std::int64_t>("classes").value().transpose()
            << '\n';
} catch (const tensorwire::Exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
