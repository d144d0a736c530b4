// Fits the last layer of a Keras classifier to new labels in Eigen, and saves the result as a
// SavedModel that TensorFlow runs.
//
//   fit_head [OUTPUT_FOLDER]

#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "tensorwire/eigen.h"
#include "tensorwire/weights.h"

namespace tw = tensorwire;

namespace {

Eigen::MatrixXf dense(const tw::NamedTensors& weights, const std::string& layer,
                      const Eigen::MatrixXf& x) {
  const auto kernel = weights.matrix<float>(layer + "/kernel").value();
  return (x * kernel).rowwise() + weights.vector<float>(layer + "/bias").value().transpose();
}

Eigen::MatrixXf hidden_layer(const tw::NamedTensors& weights, const Eigen::MatrixXf& x) {
  return dense(weights, "classifier/hidden", x).cwiseMax(0.0F);
}

Eigen::MatrixXf softmax(Eigen::MatrixXf scores) {
  for (auto row : scores.rowwise()) {
    row = (row.array() - row.maxCoeff()).exp();
    row /= row.sum();
  }
  return scores;
}

// A row for each example, with 1 for its largest score and 0 for the others.
Eigen::MatrixXf choices(Eigen::MatrixXf scores) {
  for (auto row : scores.rowwise()) row = (row.array() == row.maxCoeff()).cast<float>();
  return scores;
}

float accuracy(const std::filesystem::path& model, const Eigen::MatrixXf& x,
               const Eigen::MatrixXf& labels) {
  const tw::NamedTensors weights = tw::map_weights(model).value();
  const Eigen::MatrixXf scores = dense(weights, "classifier/output", hidden_layer(weights, x));
  return choices(scores).cwiseProduct(labels).sum() / static_cast<float>(x.rows());
}

// Softmax regression, by gradient descent.
tw::NamedTensors fit(const Eigen::MatrixXf& features, const Eigen::MatrixXf& labels) {
  Eigen::MatrixXf kernel = Eigen::MatrixXf::Zero(features.cols(), labels.cols());
  Eigen::VectorXf bias = Eigen::VectorXf::Zero(labels.cols());
  const float rate = 0.5F / static_cast<float>(features.rows());
  for (int step = 0; step < 200; ++step) {
    const Eigen::MatrixXf error =
        softmax((features * kernel).rowwise() + bias.transpose()) - labels;
    kernel -= rate * features.transpose() * error;
    bias -= rate * error.colwise().sum().transpose();
  }
  tw::NamedTensors head;
  head.set("classifier/output/kernel", kernel).value();
  head.set("classifier/output/bias", bias).value();
  return head;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::filesystem::path model = SAMPLES "/keras_model";
  const std::filesystem::path out = argc > 1 ? argv[1] : DEFAULT_OUTPUT;

  // The new task is to tell which of the first three inputs is the largest.
  const Eigen::MatrixXf x = Eigen::MatrixXf::Random(300, 6);
  const Eigen::MatrixXf labels = choices(x.leftCols(3));
  const tw::NamedTensors weights = tw::map_weights(model).value();
  tw::update_weights(model, out, fit(hidden_layer(weights, x), labels)).value();

  const float before = accuracy(model, x, labels);
  const float after = accuracy(out, x, labels);
  std::printf("\nFitted a Keras model's last layer in Eigen, and saved it back as a SavedModel:\n");
  std::printf("  %.0f%% of the training labels were right before, and %.0f%% are with %s\n",
              100.0 * before, 100.0 * after, out.c_str());
  if (after < before + 0.2F) throw std::runtime_error("the saved model has not learnt the labels");
} catch (const std::exception& error) {
  std::fprintf(stderr, "fit_head: %s\n", error.what());
  return 1;
}
