// Serves the models "echo" and "classifier" by the KServe v2 protocol, on 127.0.0.1, until it is
// interrupted. `--port 0` takes any free port.

#include <tensorwire/grpc.h>

#include "classifier.h"
#include "loopback.h"
#include "port_option.h"

int main(int argc, char** argv) {
  const auto port = port_option(argc, argv);
  if (!port) return 2;
  const sigset_t stop = block_stop_signals();

  tensorwire::InferService service(
      [](grpc::ServerContext&, const tensorwire::InferRequest& request,
         tensorwire::InferResponse& response) {
        if (request.model == "echo") {
          response.parameters = request.parameters;
          response.output_parameters = request.input_parameters;
        }
        return run_model(request.model, request.inputs, response.outputs);
      },
      {.models = {{.name = "echo"}, classifier_metadata()}});
  return serve_until(stop, service, *port);
}
