#pragma once

#include <memory>
#include <span>
#include <string>

#include "codec/infer/infer_tensor.h"
#include "codec/requests/received.h"
#include "tensorwire/types/tensor_ref.h"

namespace tensorwire::detail::message {

struct RefAccess {
  /// Exactly one of `proto` and `infer` is given. The owner of `source` must keep that one alive.
  static TensorRef make(std::shared_ptr<const WireSource> source, const WireTensor* proto,
                        const InferTensor* infer, std::string path, std::string name,
                        TensorInfo info) {
    return {std::move(source), proto, infer, std::move(path), std::move(name), std::move(info)};
  }

  /// Calls `use(tensor, reading, options)` and names the tensor in any error. With `own` null, the
  /// options are those of the search, and convert as in a message.
  template <class Use>
  static auto use(const TensorRef& ref, const DecodeOptions* own, Use use);

  static bool is_kserve(const TensorRef& ref) { return ref.infer_ != nullptr; }

  /// Whether parse leaves the tensor whole in the message, so that it takes no memory.
  static bool is_left_in_message(const TensorRef& ref);
};

}  // namespace tensorwire::detail::message
