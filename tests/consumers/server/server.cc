// Saves a layer, serves it from the mapped file, and fails unless a call gives the right product.

#include <grpcpp/grpcpp.h>
#include <tensorwire/eigen.h>
#include <tensorwire/grpc.h>
#include <tensorwire/weights.h>

#include <string>

namespace tw = tensorwire;

int main() {
  const Eigen::MatrixXf kernel{{1, 2}, {3, 4}};
  tw::NamedTensors trained;
  trained.set("kernel", kernel).value();
  tw::save_weights("layer.pb", trained).value();
  const tw::NamedTensors weights = tw::map_weights("layer.pb").value();

  tw::InferService service(
      [&](grpc::ServerContext&, const tw::InferRequest& request, tw::InferResponse& response) {
        const auto x = request.inputs.matrix<float>("x").value();
        response.outputs.set("y", x * weights.matrix<float>("kernel").value()).value();
        return grpc::Status::OK;
      });
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&service);
  const auto server = tw::start_server(builder).value();

  const tw::InferClient client(
      grpc::CreateChannel("127.0.0.1:" + std::to_string(port), grpc::InsecureChannelCredentials()));
  tw::InferRequest request{.model = "layer"};
  request.inputs.set("x", Eigen::MatrixXf{{5, 6}}).value();
  grpc::ClientContext context;
  tw::InferResponse response;
  if (!client.infer(context, request, response).ok()) return 1;
  return response.outputs.matrix<float>("y").value() == Eigen::MatrixXf{{23, 34}} ? 0 : 1;
}
