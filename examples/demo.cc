// Runs a Keras model in Eigen, takes tensors that TensorFlow wrote from wire bytes to Eigen and
// back to a file, then times their decoding beside protobuf's.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "read_file.h"
#include "tensorwire/eigen.h"
#include "tensorwire/tensor.pb.h"
#include "tensorwire/weights.h"

namespace tw = tensorwire;

namespace {

std::filesystem::path sample(const char* name) { return std::filesystem::path(SAMPLES) / name; }

void run_keras_model() {
  const tw::NamedTensors weights = tw::map_weights(sample("keras_model")).value();
  std::puts("Mapped from a Keras SavedModel:");
  for (const auto& [name, tensor] : weights) {
    std::printf("  %-26s %s\n", name.c_str(), to_string(tensor.shape()).c_str());
  }
  const auto dense = [&](const Eigen::MatrixXf& x, const std::string& layer) -> Eigen::MatrixXf {
    const auto kernel = weights.matrix<float>(layer + "/kernel").value();
    return (x * kernel).rowwise() + weights.vector<float>(layer + "/bias").value().transpose();
  };
  const tw::Tensor features = tw::load(sample("features.pb")).value();
  const Eigen::MatrixXf hidden =
      dense(tw::as_matrix<float>(features).value(), "classifier/hidden").cwiseMax(0.0F);
  Eigen::MatrixXf scores = dense(hidden, "classifier/output").array().exp();
  for (auto row : scores.rowwise()) row /= row.sum();

  const tw::Tensor expected = tw::load(sample("keras_output.pb")).value();
  const float error = (scores - tw::as_matrix<float>(expected).value()).cwiseAbs().maxCoeff();
  if (!(error < 1e-5F)) throw std::runtime_error("TensorFlow's output is different");
  std::printf("  its forward pass in Eigen matches TensorFlow's output to %.1g\n\n", error);
}

tw::Tensor load_sample(const char* name, const tw::DecodeOptions& options = {}) {
  tw::Tensor tensor = tw::load(sample(name), options).value();
  std::printf("  %-14s %-8s %s\n", name, std::string(to_string(tensor.dtype())).c_str(),
              to_string(tensor.shape()).c_str());
  return tensor;
}

void compute_and_save(const std::filesystem::path& output) {
  std::puts("Decoded from files that TensorFlow wrote:");
  const tw::Tensor tokens = load_sample("tokens.pb");
  const tw::Tensor embeddings = load_sample("embeddings.pb", {.convert_to = tw::DType::float32});
  const tw::Tensor weights = load_sample("weights.pb");

  const auto ids = tw::as_matrix<std::int64_t>(tokens).value();
  const auto table = tw::as_matrix<float>(embeddings).value();
  Eigen::MatrixXf pooled = Eigen::MatrixXf::Zero(ids.rows(), table.cols());
  for (Eigen::Index row = 0; row < ids.rows(); ++row) {
    for (const std::int64_t id : ids.row(row)) pooled.row(row) += table.row(id % table.rows());
  }
  const Eigen::MatrixXf scores = pooled * tw::as_matrix<float>(weights).value();
  std::printf("\nThrough Eigen, with no copy: scores = sum(embeddings[tokens]) * weights\n");
  std::printf("  %td x %td scores, from %.2f to %.2f\n", scores.rows(), scores.cols(),
              scores.minCoeff(), scores.maxCoeff());

  tw::save(output, scores).value();
  const tw::SharedTensor saved = tw::map_file(output).value();
  if (tw::as_matrix<float>(saved).value() != scores) throw std::runtime_error("the file differs");
  std::printf("  saved as a TensorProto, and %s back: %s\n", saved.is_mapped() ? "mapped" : "read",
              output.c_str());
}

template <class Work>
double microseconds_each(Work work) {
  constexpr int calls = 5;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) work();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls;
}

// Both sides reuse their memory. `copy_values(message, out)` takes the values out of protobuf.
template <class T, class Copy>
void race(const char* name, const char* field, Copy copy_values) {
  const std::string wire = read_file(sample(name));
  tw::Tensor ours = tw::decode(wire).value();
  tw::proto::TensorProto message;
  std::vector<T> theirs(ours.shape().element_count());

  double our_time = std::numeric_limits<double>::infinity();
  double their_time = our_time;
  for (int round = 0; round < 300; ++round) {
    our_time = std::min(our_time, microseconds_each([&] { tw::decode_into(wire, ours).value(); }));
    their_time = std::min(their_time, microseconds_each([&] {
                            if (message.ParseFromString(wire)) copy_values(message, theirs);
                          }));
  }
  if (!std::ranges::equal(ours.bytes(), std::as_bytes(std::span(theirs)))) {
    throw std::runtime_error(std::string("protobuf reads other values from ") + name);
  }
  std::printf("  %-14s %-15s %8.2f us %8.2f us %7.1fx\n", name, field, their_time, our_time,
              their_time / our_time);
}

// TensorFlow repeats the last value of a typed field up to the size of the shape.
template <class Field, class T>
void copy_typed(const Field& values, std::vector<T>& out) {
  const auto end = std::transform(values.begin(), values.end(), out.begin(),
                                  [](auto value) { return static_cast<T>(value); });
  std::fill(end, out.end(), end[-1]);
}

void compare_speed() {
  std::printf("\nDecoding with the %s kernels, best of 300 rounds on this machine:\n",
              std::string(tw::active_kernels()).c_str());
  std::printf("  %-14s %-15s %11s %11s %8s\n", "file", "field", "protobuf", "tensorwire", "speed");
  race<std::int64_t>("tokens.pb", "int64_val",
                     [](const auto& message, auto& out) { copy_typed(message.int64_val(), out); });
  race<std::uint16_t>("embeddings.pb", "half_val",
                      [](const auto& message, auto& out) { copy_typed(message.half_val(), out); });
  race<float>("weights.pb", "tensor_content", [](const auto& message, auto& out) {
    std::memcpy(out.data(), message.tensor_content().data(), message.tensor_content().size());
  });
  std::puts("Raw floats are a copy either way: the gain there is one copy fewer.");
}

}  // namespace

int main(int argc, char** argv) try {
  run_keras_model();
  compute_and_save(argc > 1 ? argv[1] : DEFAULT_OUTPUT);
  compare_speed();
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
