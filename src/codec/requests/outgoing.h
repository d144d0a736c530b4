#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "codec/elements/cast.h"
#include "codec/wire/wire_output.h"
#include "tensorwire/requests.h"

namespace tensorwire::detail::codec {

/// The dtype that one tensor of a message is written as.
inline Target target_in_message(DType dtype, const EncodeOptions& options) {
  return {conversion_in_message(dtype, options.convert_to).value_or(dtype), options.out_of_range};
}

/// A message that is being written, whose large payloads are shared instead of copied.
class Outgoing {
 public:
  Outgoing() = default;
  /// `allow(size)` is asked before the message grows to that size, and may refuse.
  explicit Outgoing(std::function<Status(std::size_t)> allow) : allow_(std::move(allow)) {}

  /// Allows `size` more bytes, which the caller then writes to out().
  Status grow(std::size_t size);
  WireOutput& out() { return parts_; }
  std::size_t size() const { return size_; }

  /// Adds fields that are serialized already.
  Status add(std::string_view fields);

  Parts finish() && { return std::move(parts_).finish(); }

 private:
  PartsBuilder parts_{PartsBuilder::worth_a_slice};
  std::size_t size_ = 0;
  std::function<Status(std::size_t)> allow_;
};

Status write_message(const PredictRequest& request, const EncodeOptions& options,
                     Outgoing& message);
Status write_message(const PredictResponse& response, const EncodeOptions& options,
                     Outgoing& message);
Status write_message(const InferRequest& request, const EncodeOptions& options, Outgoing& message);
/// The outputs come in `order`, if that is given; it must name them all.
Status write_message(const InferResponse& response, const EncodeOptions& options, Outgoing& message,
                     std::span<const std::string> order = {});

/// Adds a string field. Protobuf would send one that is not UTF-8, and the peer would then refuse
/// the message with no cause.
Status append_text(std::string& out, std::uint32_t number, std::string_view what,
                   std::string_view text);

/// Likewise for a singular field, which is left out when it is empty.
inline Status append_text_if_any(std::string& out, std::uint32_t number, std::string_view what,
                                 std::string_view text) {
  return text.empty() ? Status() : append_text(out, number, what, text);
}

Status check_text(std::string_view what, std::string_view text);

/// Adds a short list of numbers, unless it is empty.
void append_packed_field(std::string& out, std::uint32_t number,
                         std::span<const std::int64_t> values);

}  // namespace tensorwire::detail::codec
