#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

#include "tensorwire/tensorwire.h"
#include "tensorwire/types/tensor_ref.h"
#include "tensorwire/types/tensor_set.h"

// Tensors inside the caller's own message types, generated or dynamic. A tensor message is known by
// its fields, not its package, and they decide the dialect whatever the options say.
//
// On a message, a floating `convert_to` converts only floating tensors, and an integer one only
// integer tensors.
namespace tensorwire {

/// What serialize does with an ONNX tensor whose values are in a file that parse did not read.
enum class ExternalFiles : std::uint8_t {
  refuse,
  keep,  ///< Keeps the reference, for a message that will be saved beside that file.
};

/// Lists the tensors in a serialized message, in wire order, and reads none of their values. Fields
/// that cannot lead to a tensor are skipped unread, so parse may still refuse the message.
TENSORWIRE_API Result<std::vector<TensorRef>> find_tensors(Input wire,
                                                           const google::protobuf::Descriptor& type,
                                                           const DecodeOptions& options = {});

template <detail::TemporaryInput R>
Result<std::vector<TensorRef>> find_tensors(R&&, const google::protobuf::Descriptor&,
                                            const DecodeOptions& = {}) = delete;  // would dangle

/// Decodes the tensors, and has protobuf parse everything else into `rest`, where each tensor stays
/// as a stub: its dtype, shape and extras, and in place of its values a mark that says which tensor
/// it stands for. No reader accepts a stub, so write `rest` with serialize. After a failure `rest`
/// is clear.
///
/// Variant, resource and map tensors stay whole in `rest`, less the plain tensors nested in them.
/// So do ONNX tensors in external files, unless `external_data_dir` is set.
TENSORWIRE_API Result<TensorSet> parse(Input wire, google::protobuf::Message& rest,
                                       const DecodeOptions& options = {});

/// As parse, reusing the memory of `reused` unless one of its tensors is still shared. After a
/// failure `reused` is empty.
TENSORWIRE_API Result<void> parse_into(Input wire, google::protobuf::Message& rest,
                                       TensorSet& reused, const DecodeOptions& options = {});

/// Writes `rest` with each stub replaced by the tensor that it stands for, wherever it has been
/// moved or copied to. A tensor added with set() needs no stub: missing map entries and singular
/// messages are made, and an index one past the end appends.
///
/// These are errors: a stub that has been changed or has no tensor, a path that leads to no tensor
/// field, and a TensorFlow or ONNX graph that does not agree with a tensor's new dtype.
TENSORWIRE_API Result<std::string> serialize(const google::protobuf::Message& rest,
                                             const TensorSet& tensors,
                                             const EncodeOptions& options = {},
                                             ExternalFiles external = ExternalFiles::refuse);

/// As serialize, but large payloads are shared, as by encode_parts, instead of copied.
TENSORWIRE_API Result<Parts> serialize_parts(const google::protobuf::Message& rest,
                                             const TensorSet& tensors,
                                             const EncodeOptions& options = {},
                                             ExternalFiles external = ExternalFiles::refuse);

namespace detail {
TENSORWIRE_API Result<Tensor> from_message(const google::protobuf::Message& proto,
                                           const DecodeOptions& options);
TENSORWIRE_API Result<void> to_message(const TensorView& tensor, google::protobuf::Message& proto,
                                       const EncodeOptions& options);

template <class M>
concept LiteMessage = std::derived_from<M, google::protobuf::MessageLite> &&
                      !std::derived_from<M, google::protobuf::Message>;

template <class M>
Error refuse_lite() {
  static_assert(
      !LiteMessage<M>,
      "tensorwire needs a message's descriptor, and this class is a MessageLite, which has "
      "none. Use the shipped class in its place (for ONNX, tensorwire::proto::onnx::"
      "ModelProto in tensorwire/onnx.pb.h; link tensorwire::protos), or generate yours "
      "without 'option optimize_for = LITE_RUNTIME'");
  return {};
}

}  // namespace detail

// A class with no descriptor gets one error that says what to do.
template <detail::LiteMessage M>
Result<TensorSet> parse(Input, M&, const DecodeOptions& = {}) {
  return detail::refuse_lite<M>();
}
template <detail::LiteMessage M>
Result<void> parse_into(Input, M&, TensorSet&, const DecodeOptions& = {}) {
  return detail::refuse_lite<M>();
}
template <detail::LiteMessage M>
Result<std::string> serialize(const M&, const TensorSet&, const EncodeOptions& = {},
                              ExternalFiles = {}) {
  return detail::refuse_lite<M>();
}
template <detail::LiteMessage M>
Result<Parts> serialize_parts(const M&, const TensorSet&, const EncodeOptions& = {},
                              ExternalFiles = {}) {
  return detail::refuse_lite<M>();
}

/// Decodes a tensor message that protobuf has parsed already.
template <class Proto>
Result<Tensor> from_proto(const Proto& proto, const DecodeOptions& options = {}) {
  if constexpr (detail::LiteMessage<Proto>) {
    return detail::refuse_lite<Proto>();
  } else {
    return detail::from_message(proto, options);
  }
}

/// Replaces the dtype, shape and values of a tensor message, and keeps its extras, such as an ONNX
/// name. A failure leaves it as it was.
template <class Proto>
Result<void> to_proto(TensorView tensor, Proto& proto, const EncodeOptions& options = {}) {
  if constexpr (detail::LiteMessage<Proto>) {
    return detail::refuse_lite<Proto>();
  } else {
    return detail::to_message(tensor, proto, options);
  }
}

template <class Proto, detail::Source S>
Result<void> to_proto(const S& source, Proto& proto, const EncodeOptions& options = {}) {
  return detail::with_view(source,
                           [&](const TensorView& v) { return to_proto(v, proto, options); });
}

}  // namespace tensorwire
