#pragma once

// The example servers' model: which of three directions, 120 degrees apart, each point lies in.
//
//   "points", float32 [n, 2] -> "probabilities", float32 [n, 3]; "classes", int64 [n]

#include <tensorwire/eigen.h>
#include <tensorwire/grpc.h>

#include <cstdint>
#include <string>

inline tensorwire::ModelMetadata classifier_metadata() {
  using tensorwire::DType;
  return {.name = "classifier",
          .versions = {"1"},
          .inputs = {{"points", DType::float32, {-1, 2}}},
          .outputs = {{"probabilities", DType::float32, {-1, 3}}, {"classes", DType::int64, {-1}}}};
}

struct Classes {
  Eigen::ArrayX3f probabilities;
  Eigen::VectorX<std::int64_t> best;
};

/// A dense layer and a softmax.
template <class Points>
Classes classes_of(const Points& points) {
  const Eigen::Matrix<float, 2, 3> weights{{1.0F, -0.5F, -0.5F}, {0.0F, 0.866F, -0.866F}};
  Classes classes{points.lazyProduct(weights), Eigen::VectorX<std::int64_t>(points.rows())};
  for (Eigen::Index i = 0; i < points.rows(); ++i) {
    auto row = classes.probabilities.row(i);
    row = (row - row.maxCoeff(&classes.best[i])).exp();
    row /= row.sum();
  }
  return classes;
}

/// The models "echo", which answers with its inputs, and "classifier".
inline grpc::Status run_model(const std::string& model, const tensorwire::NamedTensors& inputs,
                              tensorwire::NamedTensors& outputs) {
  if (model == "echo") {
    outputs = inputs;
    return grpc::Status::OK;
  }
  // The service has checked the model's name, and its input against classifier_metadata().
  const auto points = inputs.matrix<float>("points").value();
  const Classes classes = classes_of(points);
  outputs.set("probabilities", classes.probabilities).value();
  outputs.set("classes", classes.best).value();
  return grpc::Status::OK;
}
