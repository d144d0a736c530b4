#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tensorwire/named_tensors.h"

// tf.train.Example, to and from tensors. Examples are read by protobuf's rules, also where
// TensorFlow's own parser drops values or refuses a legal message.
namespace tensorwire {
namespace detail::codec {
struct FeatureTable;
}

struct FeatureSpec {
  std::string name;
  /// A floating type reads a float list, an integer type an int64 list, and string a bytes list.
  /// Values are converted by the rules of convert().
  DType dtype = DType::float32;
  /// Of one Example; none for a ragged feature.
  std::optional<Shape> shape{};
  /// For an Example that lacks a fixed feature: a scalar, or a tensor of `shape`.
  std::optional<SharedTensor> fallback{};
};

/// One 64-byte-aligned tensor for each feature. The next parse writes over them, but leaves alone
/// any whose SharedTensor has been copied.
struct ExampleBatch {
  /// Of a fixed feature, its shape after the number of Examples. Of a ragged one, a vector.
  NamedTensors values;
  /// For ragged features only: int64, where each Example's values start, and then their number.
  NamedTensors row_splits;
};

/// Parses batches of Examples. It is cheap to copy, and threads may share one.
class TENSORWIRE_API ExampleParser {
 public:
  static Result<ExampleParser> create(std::vector<FeatureSpec> features);

  /// Allocates only if the memory of `reused` is too small. An error names the Example and the
  /// feature, has its offset in that Example, and leaves `reused` empty.
  Result<void> parse(std::span<const Bytes> examples, ExampleBatch& reused) const;

 private:
  ExampleParser() = default;

  std::shared_ptr<const detail::codec::FeatureTable> table_;
};

/// Writes each tensor's elements as one feature, byte for byte as protobuf does with sorted keys.
/// Shapes are not kept. Floating types give a float list, integers and bools an int64 list, and
/// strings a bytes list. A float64 or uint64 value that would change is a `lossy` error.
TENSORWIRE_API Result<std::string> encode_example(const NamedTensors& features);

}  // namespace tensorwire
