#include "grpc/infer/metadata.h"

#include "codec/infer/infer_tensor.h"
#include "codec/requests/outgoing.h"
#include "codec/wire/writer.h"
#include "core/tensor_access.h"

namespace tensorwire::detail::rpc {
namespace {

// Every message here that has a name and a version starts with them.
constexpr std::uint32_t own_name_field = 1;
constexpr std::uint32_t own_version_field = 2;
constexpr std::uint32_t extensions_field = 3;
constexpr std::uint32_t platform_field = 3;
constexpr std::uint32_t model_inputs_field = 4;
constexpr std::uint32_t model_outputs_field = 5;
constexpr std::uint32_t health_field = 1;

Status read_listed_text(const Field& field, Allowance& entries, std::vector<std::string>& list) {
  TW_TRY(entries.take_tensor(field.offset));
  return read_utf8(field, list.emplace_back());
}

Status read_tensor_metadata(const Field& whole, const Limits& limits, Allowance& entries,
                            std::vector<TensorMetadata>& tensors) {
  TW_TRY(entries.take_tensor(whole.offset));
  TensorMetadata& tensor = tensors.emplace_back();
  std::string datatype;
  TW_TRY(for_each_field(whole.value, depth_allowed(limits) - 1, [&](const Field& field) -> Status {
    if (field.number == infer_shape_field) return read_infer_shape(field, tensor.shape);
    if (field.is(infer_name_field, WireType::bytes)) return read_utf8(field, tensor.name);
    return field.is(infer_datatype_field, WireType::bytes) ? read_utf8(field, datatype) : Status();
  }));
  if (tensor.shape.rank() > max_rank) TW_TRY(checked_element_count(tensor.shape, whole.offset));
  tensor.dtype = infer_dtype_named(datatype);
  return {};
}

Status append_tensor_metadata(std::string& out, std::uint32_t number,
                              const std::vector<TensorMetadata>& tensors) {
  for (const TensorMetadata& tensor : tensors) {
    std::string message;
    TW_TRY(append_text_if_any(message, infer_name_field, "the tensor name", tensor.name));
    if (tensor.dtype) {
      TW_TRY(check_dialect_has(infer_contents_rules(), *tensor.dtype));
      append_bytes_field(message, infer_datatype_field, infer_datatype_of(*tensor.dtype));
    }
    const Shape shape = tensor.any_rank ? Shape{-1} : tensor.shape;
    append_packed_field(message, infer_shape_field, shape.dims());
    append_bytes_field(out, number, message);
  }
  return {};
}

}  // namespace

Result<std::string> write_model_question(std::string_view name, std::string_view version) {
  std::string out;
  TW_TRY(append_text_if_any(out, own_name_field, "the name", name));
  TW_TRY(append_text_if_any(out, own_version_field, "the version", version));
  return out;
}

Status read_model_question(const Reader& message, const Limits& limits, std::string& name,
                           std::string& version) {
  return for_each_field(message, depth_allowed(limits), [&](const Field& field) -> Status {
    if (field.is(own_name_field, WireType::bytes)) return read_utf8(field, name);
    return field.is(own_version_field, WireType::bytes) ? read_utf8(field, version) : Status();
  });
}

std::string write_health(bool is_well) {
  std::string out;
  if (is_well) append_varint_field(out, health_field, 1);
  return out;
}

Status read_answer(const Reader& message, const Limits& limits, bool& is_well) {
  return for_each_field(message, depth_allowed(limits), [&](const Field& field) {
    if (field.is(health_field, WireType::varint)) is_well = field.varint != 0;
    return Status();
  });
}

Result<std::string> write_metadata(const ModelMetadata& model) {
  std::string out;
  TW_TRY(append_text_if_any(out, own_name_field, "the model name", model.name));
  for (const std::string& version : model.versions) {
    TW_TRY(append_text(out, own_version_field, "the version", version));
  }
  TW_TRY(append_text_if_any(out, platform_field, "the platform", model.platform));
  TW_TRY(append_tensor_metadata(out, model_inputs_field, model.inputs));
  TW_TRY(append_tensor_metadata(out, model_outputs_field, model.outputs));
  return out;
}

// Field 6 is skipped: servers disagree on its type.
Status read_answer(const Reader& message, const Limits& limits, ModelMetadata& model) {
  Allowance entries(limits);
  return for_each_field(message, depth_allowed(limits), [&](const Field& field) -> Status {
    if (field.type != WireType::bytes) return {};
    switch (field.number) {
      case own_name_field: return read_utf8(field, model.name);
      case own_version_field: return read_listed_text(field, entries, model.versions);
      case platform_field: return read_utf8(field, model.platform);
      case model_inputs_field: return read_tensor_metadata(field, limits, entries, model.inputs);
      case model_outputs_field: return read_tensor_metadata(field, limits, entries, model.outputs);
      default: return {};
    }
  });
}

Result<std::string> write_metadata(const ServerMetadata& server) {
  auto out = write_model_question(server.name.empty() ? "tensorwire" : server.name, server.version);
  TW_TRY(out);
  for (const std::string& extension : server.extensions) {
    TW_TRY(append_text(*out, extensions_field, "the extension", extension));
  }
  return out;
}

Status read_answer(const Reader& message, const Limits& limits, ServerMetadata& server) {
  TW_TRY(read_model_question(message, limits, server.name, server.version));
  Allowance entries(limits);
  return for_each_field(message, depth_allowed(limits), [&](const Field& field) -> Status {
    if (!field.is(extensions_field, WireType::bytes)) return {};
    return read_listed_text(field, entries, server.extensions);
  });
}

}  // namespace tensorwire::detail::rpc
