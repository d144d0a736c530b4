// Asks predict_server's model "classifier" about three points.

#include <grpcpp/grpcpp.h>
#include <tensorwire/eigen.h>
#include <tensorwire/grpc.h>

#include <chrono>
#include <iostream>

#include "loopback.h"
#include "port_option.h"

int main(int argc, char** argv) try {
  const auto port = port_option(argc, argv);
  if (!port) return 2;

  const tensorwire::PredictClient client(channel_to(*port));

  const Eigen::MatrixXf points{{2.0F, 0.1F}, {-1.0F, 1.5F}, {-0.5F, -2.0F}};
  tensorwire::PredictRequest request{.model = {.name = "classifier"}};
  request.inputs.set("points", points).value();

  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30));
  tensorwire::PredictResponse response;
  if (const grpc::Status status = client.predict(context, request, response); !status.ok()) {
    std::cerr << "predict failed: " << status.error_message() << '\n';
    return 1;
  }

  std::cout << "probabilities:\n" << response.outputs.matrix<float>("probabilities").value();
  std::cout << "\nclasses: " << response.outputs.vector<std::int64_t>("classes").value().transpose()
            << '\n';
} catch (const tensorwire::Exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
