#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "codec/tensor_proto/encode/value_writer.h"

namespace tensorwire::detail::codec {

/// The fields of a tensor message that hold no values, already serialized.
struct Extras {
  std::optional<std::string_view> shape;  // if given, it is written in place of a plain shape
  std::string_view before;                // numbered below the payload's field
  std::string_view after;
};

/// Padding is made of fields of two and three bytes, so a gap of one takes a whole step more.
inline constexpr std::size_t max_padding = Tensor::alignment + 1;

/// Writes `size` bytes, which is not 1, of fields that change nothing in a tensor of `dtype`.
std::byte* put_padding(std::byte* out, std::size_t size, const DialectRules& rules, DType dtype);

/// One tensor message: dtype and shape, padding, and the payload among the extras. It borrows both.
class TensorWriter {
 public:
  TensorWriter(const ValueWriter& payload, const Extras& extras);

  /// Pads so that a raw payload starts at a multiple of 64, if the message starts at `position`.
  void align_at(std::size_t position);

  std::size_t size() const { return values_offset_ + values_.byte_size() + extras_.after.size(); }

  /// The most that size() can become, for lengths that are planned before the position is known.
  std::size_t largest_size(bool will_align) const {
    return size() + (will_align && values_.can_be_aligned() ? max_padding : 0);
  }

  void write(WireOutput& out, const std::shared_ptr<const void>& owner) const;

  /// All that write adds before the values.
  void write_header(WireOutput& out) const;

 private:
  std::byte* put_shape(std::byte* out) const;

  const ValueWriter& values_;
  const Extras& extras_;
  std::size_t values_offset_;
  std::size_t length_width_;
  std::size_t padding_ = 0;
};

/// Refuses a message that protobuf could not read.
Status check_message_size(std::size_t size);

}  // namespace tensorwire::detail::codec
