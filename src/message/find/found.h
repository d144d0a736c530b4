#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "codec/infer/infer_tensor.h"
#include "codec/tensor_proto/decode/scan.h"
#include "tensorwire/tensor_ref.h"

namespace tensorwire::detail::message {

/// What TensorRefs point to. It borrows everything, and has tensors of one kind only.
struct FoundTensors {
  std::span<const Bytes> slices;
  const DecodeOptions* options = nullptr;
  std::span<const WireTensor> protos;
  std::span<const InferTensor> infer_tensors;
  Whose whose = Whose::own;
};

/// The owner of `found` must keep alive all that it borrows, but for the message's bytes.
TensorRef make_ref(std::shared_ptr<const FoundTensors> found, std::size_t index, std::string path,
                   std::string name, TensorInfo info);

}  // namespace tensorwire::detail::message
