// Scores TFRecord files of Examples with a linear model, a batch at a time. Each Example has a
// fixed number of "counts", or none, and any number of hashed "ids". EXAMPLES may be a glob.
//
//   score_examples data/clicks.tfrecord.gz data/count_weights.pb data/id_weights.pb

#include <cstdint>
#include <iostream>
#include <stdexcept>

#include "tensorwire/eigen.h"
#include "tensorwire/records.h"
#include "tensorwire/tensorwire.h"

namespace tw = tensorwire;

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: score_examples EXAMPLES COUNT_WEIGHTS ID_WEIGHTS\n";
    return 2;
  }
  const tw::Tensor count_tensor = tw::load(argv[2]).value();
  const tw::Tensor id_tensor = tw::load(argv[3]).value();
  const auto count_weights = tw::as_vector<float>(count_tensor).value();
  const auto id_weights = tw::as_vector<float>(id_tensor).value();
  const auto buckets = static_cast<std::uint64_t>(id_weights.size());
  if (buckets == 0) throw std::runtime_error("there are no weights for the ids");

  const tw::SharedTensor zero = tw::Tensor::allocate(tw::DType::float32, {}).value();
  const tw::FeatureSpec counts{"counts", tw::DType::float32, tw::Shape{count_weights.size()}, zero};
  auto reader = tw::ExampleReader::open(argv[1], {counts, {"ids", tw::DType::int64}}).value();
  Eigen::VectorXf scores;
  for (tw::ExampleBatch batch; reader.next(batch).value();) {
    scores.noalias() = batch.values.matrix<float>("counts").value() * count_weights;
    const auto ids = batch.values.vector<std::int64_t>("ids").value();
    const auto splits = batch.row_splits.vector<std::int64_t>("ids").value();
    for (Eigen::Index row = 0; row < scores.size(); ++row) {
      for (const std::int64_t id : ids.segment(splits[row], splits[row + 1] - splits[row])) {
        scores[row] +=
            id_weights[static_cast<Eigen::Index>(static_cast<std::uint64_t>(id) % buckets)];
      }
      std::cout << scores[row] << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << "score_examples: " << error.what() << '\n';
  return 1;
}
