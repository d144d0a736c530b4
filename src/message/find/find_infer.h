#pragma once

#include <string>
#include <vector>

#include "codec/infer/infer_tensor.h"
#include "message/descriptors.h"

// KServe's tensors are no TensorProtos: their values may lie beside them, in the request or the
// response. So it is those two messages that are recognised, by their fields.
namespace tensorwire::detail::message {

inline bool has_field(const Descriptor& type, std::uint32_t number, FieldDescriptor::Type kind,
                      bool repeated, std::string_view name) {
  const FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(number));
  return field != nullptr && field->type() == kind && field->is_repeated() == repeated &&
         field->name() == name;
}

/// Null if the type is neither.
inline const InferFields* recognise_infer_message(const Descriptor* type) {
  if (type == nullptr) return nullptr;
  for (const InferFields* fields : {&infer_request_fields, &infer_response_fields}) {
    if (!has_field(*type, fields->raw, FieldDescriptor::TYPE_BYTES, true, fields->raw_name) ||
        !has_field(*type, infer_tensors_field, FieldDescriptor::TYPE_MESSAGE, true,
                   fields->tensors_name)) {
      continue;
    }
    const Descriptor& tensor = *type->FindFieldByNumber(infer_tensors_field)->message_type();
    if (has_field(tensor, infer_datatype_field, FieldDescriptor::TYPE_STRING, false, "datatype") &&
        has_field(tensor, infer_shape_field, FieldDescriptor::TYPE_INT64, true, "shape")) {
      return fields;
    }
  }
  return nullptr;
}

struct InferSearch {
  const Limits& limits;
  std::vector<InferTensor>& tensors;
  std::vector<std::string> paths{};

  /// In a request or a response, or in those that are fields of `type`, as in a stream or a log.
  Status run(const Reader& message, const Descriptor& type) {
    const int depth = depth_allowed(limits);
    if (const InferFields* fields = recognise_infer_message(&type)) {
      return scan({&message, 1}, *fields, depth, "");
    }
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor& field = *type.field(i);
      const InferFields* fields = recognise_infer_message(field.message_type());
      if (fields != nullptr) TW_TRY(scan_field(message, field, *fields, depth));
    }
    return {};
  }

  Status scan_field(const Reader& message, const FieldDescriptor& holder, const InferFields& fields,
                    int depth) {
    const std::string_view name = holder.name();
    PieceList merged;  // of a singular field
    std::size_t index = 0;
    TW_TRY(for_each_field(message, depth, [&](const Field& field) -> Status {
      if (!field.is(static_cast<std::uint32_t>(holder.number()), WireType::bytes)) {
        if (is_rival(holder, field)) merged = {};
        return {};
      }
      if (holder.is_repeated()) {
        return scan({&field.value, 1}, fields, depth - 1,
                    std::string(name) + '[' + std::to_string(index++) + ']');
      }
      merged.add(field.value);
      return {};
    }));
    return scan(merged.pieces(), fields, depth - 1, std::string(name));
  }

  Status scan(const Pieces& pieces, const InferFields& fields, int depth,
              const std::string& holder) {
    const std::size_t first = tensors.size();
    if (Status done = scan_infer_message(pieces, fields, depth, limits.max_tensors, tensors);
        !done) {
      return holder.empty() ? done : in_context(holder, std::move(done).error());
    }
    for (std::size_t i = first; i < tensors.size(); ++i) {
      paths.push_back((holder.empty() ? "" : holder + '.') + infer_tensor_path(fields, i - first));
    }
    return {};
  }

  // Another member of the same oneof, which replaces it.
  static bool is_rival(const FieldDescriptor& holder, const Field& field) {
    if (holder.real_containing_oneof() == nullptr) return false;
    const auto* other = holder.containing_type()->FindFieldByNumber(static_cast<int>(field.number));
    return other != nullptr && other->real_containing_oneof() == holder.real_containing_oneof() &&
           wire_type_of(*other) == field.type;
  }
};

}  // namespace tensorwire::detail::message
