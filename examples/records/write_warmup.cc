// Writes the requests that TensorFlow Serving replays before it serves a model: one for each batch
// size 1, 2, 4 and so on, from the first rows of a sample input. Serving looks for them in the
// SavedModel's folder, at assets.extra/tf_serving_warmup_requests.
//
//   write_warmup tf_serving_warmup_requests ranker tokens ../data/tokens.pb

#include <iostream>
#include <stdexcept>
#include <string>

#include "tensorwire/message.h"
#include "tensorwire/records.h"
#include "tensorwire/serving.pb.h"

namespace tw = tensorwire;

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: write_warmup OUTPUT MODEL_NAME INPUT_NAME INPUT_TENSOR\n";
    return 2;
  }
  const tw::SharedTensor sample = tw::load(argv[4]).value();
  if (sample.shape().rank() == 0) throw std::runtime_error("the input has no rows");
  const auto rows = static_cast<std::size_t>(sample.shape()[0]);

  tw::proto::serving::PredictionLog log;
  auto& model = *log.mutable_predict_log()->mutable_request()->mutable_model_spec();
  model.set_name(argv[2]);
  model.set_signature_name("serving_default");
  const std::string path = tw::key_path("predict_log.request.inputs", argv[3]);

  tw::RecordWriter writer = tw::RecordWriter::create(argv[1]).value();
  for (std::size_t batch_size = 1; batch_size <= rows; batch_size *= 2) {
    tw::TensorSet inputs;
    inputs.set(path, sample.rows(0, batch_size).value());
    writer.write(tw::serialize_parts(log, inputs).value()).value();
    std::cout << "a request of " << to_string(inputs.find(path)->shape()) << '\n';
  }
  writer.close().value();  // Only now does the file appear.
} catch (const std::exception& error) {
  std::cerr << "write_warmup: " << error.what() << '\n';
  return 1;
}
