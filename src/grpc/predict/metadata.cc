#include "grpc/predict/metadata.h"

#include <utility>

#include "codec/requests/outgoing.h"
#include "codec/requests/predict_parts.h"
#include "codec/tensor_proto/dialect.h"
#include "codec/wire/writer.h"
#include "core/tensor_access.h"
#include "grpc/transport/models.h"
#include "grpc/transport/slices.h"

namespace tensorwire::detail::rpc {
namespace {

// The question has a ModelSpec and the kinds of metadata wanted. The answer has a ModelSpec and a
// map from each kind to an Any. The one kind is a map of SignatureDefs, which map names to
// TensorInfos.
constexpr std::string_view signature_kind = "signature_def";
constexpr std::string_view signatures_url =
    "type.googleapis.com/tensorflow.serving.SignatureDefMap";
constexpr std::uint32_t metadata_model_field = 1;
constexpr std::uint32_t metadata_kinds_field = 2;
constexpr std::uint32_t any_url_field = 1;
constexpr std::uint32_t any_value_field = 2;
constexpr std::uint32_t signatures_field = 1;
constexpr std::uint32_t signature_inputs_field = 1;
constexpr std::uint32_t signature_outputs_field = 2;
constexpr std::uint32_t signature_method_field = 3;
constexpr std::uint32_t info_name_field = 1;
constexpr std::uint32_t info_dtype_field = 2;
constexpr std::uint32_t info_shape_field = 3;

using TensorInfos = std::map<std::string, TensorMetadata>;

Status merge_info_shape(const Reader& message, int depth_left, TensorMetadata& tensor) {
  return for_each_field(message, depth_left, [&](const Field& field) -> Status {
    if (field.is(unknown_rank_field, WireType::varint)) tensor.any_rank = field.varint != 0;
    if (!field.is(dim_field, WireType::bytes)) return {};
    std::uint64_t size = 0;
    TW_TRY(for_each_field(field.value, depth_left - 1, [&](const Field& part) {
      if (part.is(dim_size_field, WireType::varint)) size = part.varint;
      return Status();
    }));
    tensor.shape.push_back(static_cast<std::int64_t>(size));
    if (tensor.shape.rank() > max_rank) TW_TRY(checked_element_count(tensor.shape, field.offset));
    return {};
  });
}

Status read_info_entry(const Field& entry, int depth_left, TensorInfos& infos) {
  TensorMetadata tensor;
  TW_TRY(read_named_entry(entry, depth_left, tensor.name, [&](const Reader& piece) {
    return for_each_field(piece, depth_left - 1, [&](const Field& field) -> Status {
      if (field.is(info_dtype_field, WireType::varint)) {
        const TypeRule& type =
            rules_of(Dialect::tensorflow).type_numbered(static_cast<std::uint32_t>(field.varint));
        tensor.dtype = type.number == 0 ? std::nullopt : std::optional(type.dtype);
      }
      if (!field.is(info_shape_field, WireType::bytes)) return {};
      return merge_info_shape(field.value, depth_left - 2, tensor);
    });
  }));
  infos[tensor.name] = tensor;
  return {};
}

Status read_signature_entry(const Field& entry, int depth_left, Allowance& entries,
                            Signatures& signatures) {
  ModelMetadata model;
  TensorInfos inputs;
  TensorInfos outputs;
  TW_TRY(entries.take_tensor(entry.offset));
  TW_TRY(read_named_entry(entry, depth_left, model.signature_name, [&](const Reader& piece) {
    return for_each_field(piece, depth_left - 1, [&](const Field& field) -> Status {
      const bool is_input = field.is(signature_inputs_field, WireType::bytes);
      if (!is_input && !field.is(signature_outputs_field, WireType::bytes)) return {};
      TW_TRY(entries.take_tensor(field.offset));
      return read_info_entry(field, depth_left - 2, is_input ? inputs : outputs);
    });
  }));
  for (auto& input : inputs) model.inputs.push_back(std::move(input.second));
  for (auto& output : outputs) model.outputs.push_back(std::move(output.second));
  signatures[model.signature_name] = model;
  return {};
}

// Keeps the Any's value if the entry is that of the signatures.
Status read_kind_entry(const Field& entry, int depth_left, Reader& signature_map) {
  std::string kind;
  Reader value{};
  TW_TRY(read_named_entry(entry, depth_left, kind, [&](const Reader& piece) {
    return for_each_field(piece, depth_left - 1, [&](const Field& field) {
      if (field.is(any_value_field, WireType::bytes)) value = field.value;
      return Status();
    });
  }));
  if (kind == signature_kind) signature_map = value;
  return {};
}

Status append_named(std::string& out, std::uint32_t number, std::string_view name,
                    std::string_view value) {
  std::string entry;
  TW_TRY(append_text(entry, map_key_field, "the name", name));
  append_bytes_field(entry, map_value_field, value);
  append_bytes_field(out, number, entry);
  return {};
}

Status append_infos(std::string& out, std::uint32_t number,
                    const std::vector<TensorMetadata>& tensors) {
  const DialectRules& rules = rules_of(Dialect::tensorflow);
  for (const TensorMetadata& tensor : tensors) {
    std::string shape;
    if (tensor.any_rank) append_varint_field(shape, unknown_rank_field, 1);
    for (const std::int64_t size : tensor.any_rank ? Shape() : tensor.shape) {
      std::string dim;
      append_varint_field(dim, dim_size_field, static_cast<std::uint64_t>(size));
      append_bytes_field(shape, dim_field, dim);
    }
    std::string info;
    append_bytes_field(info, info_name_field, tensor.name);
    if (tensor.dtype) {
      TW_TRY(check_dialect_has(rules, *tensor.dtype));
      append_varint_field(info, info_dtype_field, rules.type_of(*tensor.dtype).number);
    }
    append_bytes_field(info, info_shape_field, shape);
    TW_TRY(append_named(out, number, tensor.name, info));
  }
  return {};
}

Status append_signature(std::string& signature_map, const ModelMetadata& model) {
  std::string signature;
  TW_TRY(append_infos(signature, signature_inputs_field, model.inputs));
  TW_TRY(append_infos(signature, signature_outputs_field, model.outputs));
  append_bytes_field(signature, signature_method_field, "tensorflow/serving/predict");
  return append_named(signature_map, signatures_field, signature_or_default(model.signature_name),
                      signature);
}

Status read_signatures_question(const Reader& question, const Limits& limits, ModelSpec& model) {
  const int depth = depth_allowed(limits);
  std::string kind;
  TW_TRY(for_each_field(question, depth, [&](const Field& field) -> Status {
    if (field.is(metadata_model_field, WireType::bytes)) {
      return merge_model(field.value, depth - 1, model);
    }
    if (!field.is(metadata_kinds_field, WireType::bytes)) return {};
    TW_TRY(read_utf8(field, kind));
    if (kind == signature_kind) return {};
    return fail(ErrorCode::unsupported, field.offset, "expected the metadata_field \"",
                signature_kind, "\", found \"", printable(kind), "\"");
  }));
  if (!kind.empty()) return {};
  return fail(ErrorCode::not_found, 0, "expected the metadata_field \"", signature_kind,
              "\", found none");
}

}  // namespace

Result<std::string> write_signatures_question(const ModelSpec& model) {
  std::string question;
  TW_TRY(append_model(question, metadata_model_field, model));
  append_bytes_field(question, metadata_kinds_field, signature_kind);
  return question;
}

Status read_signatures(const Reader& answer, const Limits& limits, ModelSpec& model,
                       Signatures& signatures) {
  const int depth = depth_allowed(limits);
  Reader signature_map{};
  TW_TRY(for_each_field(answer, depth, [&](const Field& field) -> Status {
    if (field.type != WireType::bytes) return {};
    if (field.number == metadata_model_field) return merge_model(field.value, depth - 1, model);
    if (field.number != metadata_kinds_field) return {};
    return read_kind_entry(field, depth - 1, signature_map);
  }));
  Allowance entries(limits);
  return for_each_field(signature_map, depth, [&](const Field& field) -> Status {
    if (!field.is(signatures_field, WireType::bytes)) return {};
    return read_signature_entry(field, depth - 1, entries, signatures);
  });
}

grpc::Status answer_with_signatures(const std::vector<ModelMetadata>& models,
                                    const Reader& question, const Limits& limits,
                                    std::string& out) {
  ModelSpec asked;
  if (Status read = read_signatures_question(question, limits, asked); !read) {
    return refusal(read.error());
  }
  const ModelVersion found = find_version(models, asked);
  if (found.signatures.empty()) return no_such_model(asked);
  const ModelSpec answered{.name = asked.name, .version = found.number};

  // Metadata that cannot be written is the server's own fault, which value() makes it.
  std::string signature_map;
  for (const ModelMetadata* model : found.signatures)
    append_signature(signature_map, *model).value();
  std::string any;
  append_bytes_field(any, any_url_field, signatures_url);
  append_bytes_field(any, any_value_field, signature_map);
  append_model(out, metadata_model_field, answered).value();
  append_named(out, metadata_kinds_field, signature_kind, any).value();
  return grpc::Status::OK;
}

}  // namespace tensorwire::detail::rpc
