// Serves the models "echo" and "classifier" by TensorFlow Serving's protocol, on 127.0.0.1, until
// it is interrupted. `--port 0` takes any free port.

#include <tensorwire/grpc.h>

#include "classifier.h"
#include "loopback.h"
#include "port_option.h"

int main(int argc, char** argv) {
  const auto port = port_option(argc, argv);
  if (!port) return 2;
  const sigset_t stop = block_stop_signals();

  // Replies in tensor_content, which is sent without a copy whatever the dtype.
  tensorwire::PredictService service(
      [](grpc::ServerContext&, const tensorwire::PredictRequest& request,
         tensorwire::PredictResponse& response) {
        return run_model(request.model.name, request.inputs, response.outputs);
      },
      {.encode = {.encoding = tensorwire::Encoding::automatic},
       .models = {{.name = "echo"}, classifier_metadata()}});
  return serve_until(stop, service, *port);
}
