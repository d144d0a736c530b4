// Runs one dense layer, relu(input * kernel + bias), with weights from a frozen TensorFlow graph.
//
//   dense_layer data/frozen_graph.pb dense/kernel dense/bias data/features.pb

#include <iostream>
#include <stdexcept>
#include <string>

#include "read_file.h"
#include "tensorwire/eigen.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/message.h"

namespace tw = tensorwire;

namespace {

const tw::SharedTensor& weight_named(const tw::TensorSet& weights, const std::string& name) {
  const tw::SharedTensor* weight = weights.find_by_name(name);
  if (weight == nullptr) throw std::runtime_error("the graph has no constant named " + name);
  return *weight;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: dense_layer GRAPH KERNEL_NAME BIAS_NAME INPUT_TENSOR\n";
    return 2;
  }
  // Weights of any floating type arrive as float32.
  const tw::DecodeOptions as_float{.convert_to = tw::DType::float32};
  tw::proto::GraphDef graph;
  const tw::TensorSet weights = tw::parse(read_file(argv[1]), graph, as_float).value();
  const tw::Tensor features = tw::load(argv[4], as_float).value();

  const auto input = tw::as_matrix<float>(features).value();
  const auto kernel = tw::as_matrix<float>(weight_named(weights, argv[2])).value();
  const auto bias = tw::as_vector<float>(weight_named(weights, argv[3])).value();
  if (input.cols() != kernel.rows() || kernel.cols() != bias.size()) {
    throw std::runtime_error("the shapes of the input, the kernel and the bias do not agree");
  }

  const Eigen::MatrixXf output = ((input * kernel).rowwise() + bias.transpose()).cwiseMax(0.0F);
  std::cout << output.format(Eigen::IOFormat(Eigen::StreamPrecision, Eigen::DontAlignCols)) << '\n';
} catch (const std::exception& error) {
  std::cerr << "dense_layer: " << error.what() << '\n';
  return 1;
}
