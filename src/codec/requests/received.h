#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "codec/infer/infer_tensor.h"
#include "codec/unread/proto_tensor.h"
#include "codec/wire/map_entry.h"
#include "tensorwire/requests.h"

namespace tensorwire::detail::codec {

/// The message that some tensors lie in, and how they are to be read. It borrows both.
struct WireSource {
  std::span<const Bytes> slices;
  const DecodeOptions* options;
  Whose whose = Whose::own;
};

/// The tensors of a request or a response, found but not yet read. A reader fills in those of its
/// own protocol, and leaves the others empty.
struct Received {
  Received(const DecodeOptions& options, Whose whose) : source{{}, &options, whose} {}
  Received(const Received&) = delete;
  Received& operator=(const Received&) = delete;

  const DecodeOptions& options() const { return *source.options; }
  std::size_t size() const { return protos.size() + infer.size(); }
  const std::string& name(std::size_t i) const { return infer.empty() ? keys[i] : infer[i].name; }
  const UnreadTensor& tensor(std::size_t i) const;
  DType wire_dtype(std::size_t i) const;
  /// After any conversion.
  DType dtype(std::size_t i) const;
  std::string path(std::size_t i) const;
  TensorInfo info(std::size_t i) const;

  /// `error`, naming the tensor.
  [[gnu::cold]] Error about(std::size_t i, Error error) const;

  /// Applies the size limits to all the tensors together, and sets `block_size`.
  Status charge();

  /// Reads the charged tensors into an empty list, in its memory if that can be reused.
  Status read(NamedTensors& named) const;

  WireSource source;
  std::size_t block_size = 0;

  // Predict's.
  std::string_view map_name;
  std::vector<Reader> pieces;
  std::vector<std::string> keys;
  std::vector<ProtoTensor> protos;

  // KServe's.
  const InferFields* infer_fields = nullptr;
  std::vector<InferTensor> infer;
};

/// Each reads `received.source` by protobuf's rules: its tensors into `received`, and all else into
/// a struct that must be empty. A failure may leave part of the message there.
Status read_message(Received& received, PredictRequest& request);
Status read_message(Received& received, PredictResponse& response);
Status read_message(Received& received, InferRequest& request);
Status read_message(Received& received, InferResponse& response);

template <ServingMessage M>
auto& tensors_of(M& message) {
  if constexpr (requires { message.inputs; }) {
    return message.inputs;
  } else {
    return message.outputs;
  }
}

/// Empties a message, and keeps the memory of its tensors.
template <ServingMessage M>
void clear_message(M& message) {
  M empty;
  tensors_of(empty) = std::move(tensors_of(message));
  tensors_of(empty).clear();
  message = std::move(empty);
}

/// The path of an entry of a map with text keys, such as `inputs["x"]`.
std::string entry_path(std::string_view map, std::string_view key);

/// For each of these names, whether a later one is the same.
std::vector<bool> replaced_among(std::span<const std::string_view> names);

/// Reads an entry of a map from names to messages. `merge(piece)` takes a Reader.
template <class Merge>
Status read_named_entry(const Field& entry, int depth_left, std::string& name, Merge merge) {
  return read_map_entry(
      entry.value, WireType::bytes, depth_left,
      [&](const Field& key) { return read_utf8(key, name); }, merge);
}

/// `status`, with "context: " before the message of any error.
inline Status within(std::string_view context, Status status) {
  if (status) return {};
  return in_context(context, std::move(status).error());
}

}  // namespace tensorwire::detail::codec
