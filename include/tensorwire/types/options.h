#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tensorwire/types/dtype.h"

namespace tensorwire {

/// Whose TensorProto it is.
enum class Dialect : std::uint8_t { tensorflow, hydrosphere, onnx };

enum class Encoding : std::uint8_t {
  automatic,  ///< As it was parsed, else raw (typed for strings).
  raw,        ///< `tensor_content` or `raw_data`.
  typed,      ///< The dtype's own repeated field, with every value.
  compact,    ///< The smaller of raw, and typed less a repeated tail (which ONNX has to keep).
  sparse,     ///< Only in a WeightEntry: an ONNX sparse tensor, which reads as a dense one.
  attribute,  ///< Only in a WeightEntry: an ONNX constant that a node's attribute holds.
};

/// What a conversion does with a value that the new dtype cannot hold. Ordinary rounding of floats,
/// infinities and NaNs always pass.
///
/// | The conversion would                          | error | clamp              | round       |
/// |-----------------------------------------------|-------|--------------------|-------------|
/// | make a finite value infinite                  | lossy | the largest finite | infinity    |
/// | make every non-zero value of a tensor zero    | lossy | the least non-zero | zero        |
/// | put an integer in too narrow an integer type  | lossy | the nearest        | lossy       |
/// | round an integer, such as an id, to a float   | lossy | the nearest        | the nearest |
enum class OutOfRange : std::uint8_t { error, clamp, round };

/// The enumerator's name.
TENSORWIRE_API std::string_view to_string(Dialect dialect) noexcept;
TENSORWIRE_API std::string_view to_string(Encoding encoding) noexcept;

// A service has the options below with defaults of its own, and each converts to its counterpart.
struct RequestLimits;
struct RequestOptions;
struct PredictReplyOptions;

/// Bounds on one call; over a whole message they are summed. They apply before memory is taken.
struct Limits {
  /// Memory for elements, after conversion. A string counts its characters plus 8 bytes.
  std::size_t max_decoded_bytes = SIZE_MAX;
  /// The part of that which is not on the wire: repeats of the last value, or zeros.
  std::size_t max_fill_bytes = std::size_t{256} << 20;
  /// Nesting of messages and groups. Values above 1000 count as 1000, to spare the stack.
  int max_depth = 100;
  /// Tensors in one message. Each takes a few hundred bytes, however small it is on the wire.
  std::size_t max_tensors = SIZE_MAX;

  operator RequestLimits() const;
};

struct DecodeOptions {
  Dialect dialect = Dialect::tensorflow;
  /// Converts while filling, by the rules of convert().
  std::optional<DType> convert_to{};
  /// Accepts all that TensorFlow accepts, even where it throws the sender's values away.
  bool lenient = false;
  Limits limits{};
  /// The folder that ONNX external data is relative to. While it is empty, no file is opened.
  std::filesystem::path external_data_dir{};
  /// One more folder that symbolic links in that one may lead into. For a model cache, which keeps
  /// files as links to blobs, it is the folder that the model's own path resolves to.
  std::optional<std::filesystem::path> linked_data_dir{};
  OutOfRange out_of_range = OutOfRange::error;

  operator RequestOptions() const;
};

struct EncodeOptions {
  Dialect dialect = Dialect::tensorflow;
  Encoding encoding = Encoding::automatic;
  /// Converts while writing, by the rules of convert().
  std::optional<DType> convert_to{};
  /// Starts a raw payload at a multiple of 64 bytes in the outermost output.
  bool align = false;
  /// The name of a single ONNX tensor. Other dialects have none, and messages keep their own.
  std::string name{};
  OutOfRange out_of_range = OutOfRange::error;

  operator PredictReplyOptions() const;
};

}  // namespace tensorwire
