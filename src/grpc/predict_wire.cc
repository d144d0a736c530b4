#include "predict_wire.h"

#include <string>

#include "core/status.h"
#include "core/text.h"
#include "tensorwire/grpc/adapter.h"
#include "tensorwire/serving.pb.h"

namespace tensorwire::detail {
namespace {

namespace serving = proto::serving;

// protobuf would send such a string, and the peer would then refuse the message with no cause.
Status check_utf8(std::string_view what, std::string_view text) {
  if (is_utf8(text)) return {};
  return fail(ErrorCode::malformed, 0, what, " \"", printable(text), "\" is not UTF-8");
}

Status write_model(const ModelSpec& model, serving::ModelSpec& spec) {
  TW_TRY(check_utf8("the model name", model.name));
  TW_TRY(check_utf8("the version label", model.version_label));
  TW_TRY(check_utf8("the signature name", model.signature_name));
  if (model.version && !model.version_label.empty()) {
    return fail(ErrorCode::lossy, 0, "the model has both version ", *model.version,
                " and version label \"", printable(model.version_label), "\"; give only one");
  }
  spec.set_name(model.name);
  spec.set_signature_name(model.signature_name);
  if (model.version) spec.mutable_version()->set_value(*model.version);
  if (!model.version_label.empty()) spec.set_version_label(model.version_label);
  return {};
}

ModelSpec read_model(const serving::ModelSpec& spec) {
  return {.name = spec.name(),
          .version = spec.has_version() ? std::optional(spec.version().value()) : std::nullopt,
          .version_label = spec.version_label(),
          .signature_name = spec.signature_name()};
}

template <class Map>
Result<grpc::ByteBuffer> write_tensors(const google::protobuf::Message& rest,
                                       std::string_view field, Map& stubs,
                                       const NamedTensors& named, const EncodeOptions& options) {
  TensorSet tensors;
  for (const auto& [name, tensor] : named) {
    TW_TRY(check_utf8("the tensor name", name));
    stubs[name];  // serialize would make it, but by reflection on a copy of the message
    tensors.set(key_path(field, name), tensor);
  }
  return to_byte_buffer(rest, tensors, options);
}

}  // namespace

Result<grpc::ByteBuffer> PredictWire::write(const PredictRequest& request,
                                            const EncodeOptions& options) {
  return guarded([&]() -> Result<grpc::ByteBuffer> {
    serving::PredictRequest rest;
    TW_TRY(write_model(request.model, *rest.mutable_model_spec()));
    for (const std::string& name : request.output_filter) {
      TW_TRY(check_utf8("the output name", name));
      rest.add_output_filter(name);
    }
    return write_tensors(rest, "inputs", *rest.mutable_inputs(), request.inputs, options);
  });
}

Result<grpc::ByteBuffer> PredictWire::write(const PredictResponse& response,
                                            const EncodeOptions& options) {
  return guarded([&]() -> Result<grpc::ByteBuffer> {
    serving::PredictResponse rest;
    TW_TRY(write_model(response.model, *rest.mutable_model_spec()));
    return write_tensors(rest, "outputs", *rest.mutable_outputs(), response.outputs, options);
  });
}

template <class Message, class Map>
Result<void> PredictWire::read_tensors(const grpc::ByteBuffer& wire, Message& rest,
                                       std::string_view field, const Map& stubs,
                                       NamedTensors& reused, const DecodeOptions& options) {
  reused.clear();  // or its own tensors would count as sharing the memory
  TW_TRY(from_byte_buffer(wire, rest, reused.received_, options));
  for (const auto& entry : stubs) {
    const std::string path = key_path(field, entry.first);
    const SharedTensor* tensor = reused.received_.find(path);
    if (tensor == nullptr) {
      return in_context(
          path, fail(ErrorCode::unsupported, 0, "expected a tensor of plain data, found dtype ",
                     proto::DataType_Name(entry.second.dtype())));
    }
    reused.set(entry.first, *tensor);
  }
  return {};
}

Result<void> PredictWire::read(const grpc::ByteBuffer& wire, PredictRequest& reused,
                               const DecodeOptions& options) {
  return guarded([&]() -> Result<void> {
    serving::PredictRequest rest;
    TW_TRY(read_tensors(wire, rest, "inputs", rest.inputs(), reused.inputs, options));
    reused.model = read_model(rest.model_spec());
    reused.output_filter.assign(rest.output_filter().begin(), rest.output_filter().end());
    return {};
  });
}

Result<void> PredictWire::read(const grpc::ByteBuffer& wire, PredictResponse& reused,
                               const DecodeOptions& options) {
  return guarded([&]() -> Result<void> {
    serving::PredictResponse rest;
    TW_TRY(read_tensors(wire, rest, "outputs", rest.outputs(), reused.outputs, options));
    reused.model = read_model(rest.model_spec());
    return {};
  });
}

}  // namespace tensorwire::detail
