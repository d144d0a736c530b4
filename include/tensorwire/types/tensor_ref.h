#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "tensorwire/decode.h"
#include "tensorwire/types/shared_tensor.h"

namespace tensorwire {
namespace detail::codec {
struct InferTensor;
struct WireSource;
struct WireTensor;
}  // namespace detail::codec
namespace detail::message {
struct RefAccess;
}

/// A tensor found inside a message, not yet decoded. It borrows the input's bytes, but not its list
/// of slices, and is cheap to copy. Errors name its path.
class TENSORWIRE_API TensorRef {
 public:
  /// Such as `node[3].attr["value"].tensor`; "." if the message is itself the tensor.
  std::string path;
  /// What people call it: its ONNX name, else the map key it is stored under, else the name of its
  /// node (in ONNX, the node's output). It may be empty, and need not be unique.
  std::string name;
  TensorInfo info;

  /// With the options that find_tensors was given.
  Result<Tensor> decode() const;
  /// With other options, as for a single tensor. The message's type still decides the dialect.
  Result<Tensor> decode(const DecodeOptions& options) const;
  Result<void> decode_into(Tensor& reused) const;

  /// Into any other destination that tensorwire/types/destination.h lists; gives the tensor's
  /// shape.
  template <detail::IsDestination D>
    requires(!std::same_as<D, Tensor&>)
  Result<Shape> decode_into(D&& out) const {
    return decode_to(detail::destination_of(out), nullptr);
  }

  /// Into any destination, with other options.
  template <detail::IsDestination D>
  Result<Shape> decode_into(D&& out, const DecodeOptions& options) const {
    return decode_to(detail::destination_of(out), &options);
  }

  /// Points into the input, on the terms of tensorwire::view.
  Result<TensorView> view() const;

  /// Maps ONNX external data on the terms of map_file, and decodes anything else.
  Result<SharedTensor> map() const;

 private:
  friend struct detail::message::RefAccess;

  TensorRef(std::shared_ptr<const detail::codec::WireSource> source,
            const detail::codec::WireTensor* proto, const detail::codec::InferTensor* infer,
            std::string own_path, std::string own_name, TensorInfo own_info)
      : path(std::move(own_path)),
        name(std::move(own_name)),
        info(std::move(own_info)),
        source_(std::move(source)),
        proto_(proto),
        infer_(infer) {}

  Result<Shape> decode_to(const detail::Destination& out, const DecodeOptions* options) const;

  std::shared_ptr<const detail::codec::WireSource> source_;
  const detail::codec::WireTensor* proto_;  // one of these two is null
  const detail::codec::InferTensor* infer_;
};

/// Applies the size limits to these tensors together, as parse does. Each decode() applies them to
/// its own tensor only, so call this before decoding many from an untrusted message.
TENSORWIRE_API Result<void> check_limits(std::span<const TensorRef> tensors, const Limits& limits);

}  // namespace tensorwire
