// Takes a tensor through each installed layer, and fails unless it comes back.

#include <tensorwire/message.h>
#include <tensorwire/serving.pb.h>
#ifdef WITH_GRPC
#include <tensorwire/grpc.h>
#endif

int main() {
  const std::string path = tensorwire::key_path("inputs", "x");
  tensorwire::TensorSet sent;
  sent.set(path, tensorwire::Tensor::from_strings({"a", "b"}, {2}).value());

  tensorwire::proto::serving::PredictRequest rest;
#ifdef WITH_GRPC
  tensorwire::TensorSet received;
  tensorwire::from_byte_buffer(tensorwire::to_byte_buffer(rest, sent).value(), rest, received)
      .value();
#else
  const auto received = tensorwire::parse(tensorwire::serialize(rest, sent).value(), rest).value();
#endif
  const tensorwire::SharedTensor* tensor = received.find(path);
  return tensor != nullptr && tensor->strings().value()[1] == "b" ? 0 : 1;
}
