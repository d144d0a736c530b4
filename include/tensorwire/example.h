#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tensorwire/named_tensors.h"
#include "tensorwire/types/options.h"

// tf.train.Example and SequenceExample, to and from tensors. They are read by protobuf's rules,
// also where TensorFlow's own parser drops values or refuses a legal message.
namespace tensorwire {
namespace detail::codec {
struct ExampleSchema;
}

struct FeatureSpec {
  std::string name;
  /// A floating type reads a float list, an integer type an int64 list, and string a bytes list.
  /// Values are converted by the rules of convert().
  DType dtype = DType::float32;
  /// Of one Example, or of one step of a sequence. With none, the feature is ragged.
  std::optional<Shape> shape{};
  /// For an Example that lacks a fixed feature: a scalar, or a tensor of `shape`. With `pad`, the
  /// scalar to pad with, in place of 0 or "".
  std::optional<SharedTensor> fallback{};
  /// Reads a SequenceExample's feature list. With a shape it gives [batch, steps, shape...], padded
  /// to the most steps in the batch, and `lengths`.
  bool sequence = false;
  /// Gives a ragged feature as [batch, values], padded to its longest row, and `lengths`. A ragged
  /// sequence gives [batch, steps, values].
  bool pad = false;
  /// Reads a bytes list of one TensorProto, as tf.io.serialize_tensor makes it. `dtype` and `shape`
  /// are then those of that tensor.
  bool serialized = false;
  OutOfRange out_of_range = OutOfRange::error;
  /// An Example that lacks a fixed sequence has no steps. Without this, it is an error.
  bool allow_missing = false;
  /// The feature's name in the batch, if that is not `name`. It is needed where a SequenceExample
  /// has a context feature and a feature list of one name.
  std::string rename{};
};

/// One 64-byte-aligned tensor for each feature. The next parse writes over them, but leaves alone
/// any whose SharedTensor has been copied. All but `values` hold int64 vectors.
struct ExampleBatch {
  /// Of a fixed feature, its shape after the number of Examples. Of a ragged one, a vector.
  NamedTensors values;
  /// For ragged features: where each Example's values start, and then their number. For a ragged
  /// sequence it counts steps, and so points into `step_splits`.
  NamedTensors row_splits;
  /// For padded features: each Example's number of values, or for a sequence, of steps.
  NamedTensors lengths{};
  /// For ragged sequences: where each step's values start, and then their number.
  NamedTensors step_splits{};
};

/// Parses batches of Examples or SequenceExamples. It is cheap to copy, and threads may share one.
class TENSORWIRE_API ExampleParser {
 public:
  static Result<ExampleParser> create(std::vector<FeatureSpec> features);

  /// Allocates only if the memory of `reused` is too small. An error names the Example and the
  /// feature, has its offset in that Example, and leaves `reused` empty.
  Result<void> parse(std::span<const Bytes> examples, ExampleBatch& reused) const;

 private:
  ExampleParser() = default;

  std::shared_ptr<const detail::codec::ExampleSchema> schema_;
};

/// Writes each tensor's elements as one feature, byte for byte as protobuf does with sorted keys.
/// Shapes are not kept. Floating types give a float list, integers and bools an int64 list, and
/// strings a bytes list. A float64 or uint64 value that would change is a `lossy` error.
TENSORWIRE_API Result<std::string> encode_example(const NamedTensors& features);

/// Writes `context` as encode_example does, and each tensor of `feature_lists` with one step for
/// each index of its first axis. A ragged list is a tensor of all its values, and int64
/// `step_splits` of the same name: where each step starts, and then the number of values.
TENSORWIRE_API Result<std::string> encode_sequence_example(const NamedTensors& context,
                                                           const NamedTensors& feature_lists,
                                                           const NamedTensors& step_splits = {});

}  // namespace tensorwire
