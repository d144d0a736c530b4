#include "message/find/recognise.h"

namespace tensorwire::detail::message {
namespace {

bool is_shape_message(const Descriptor* type) {
  const FieldDescriptor* dim = type == nullptr ? nullptr : type->FindFieldByNumber(dim_field);
  if (dim == nullptr || !dim->is_repeated() || dim->message_type() == nullptr) return false;
  const FieldDescriptor* size = dim->message_type()->FindFieldByNumber(dim_size_field);
  return size != nullptr && size->type() == FieldDescriptor::TYPE_INT64;
}

bool is_plain_varint(const FieldDescriptor& field) {
  return wire_type_of(field) == WireType::varint && field.type() != FieldDescriptor::TYPE_SINT32 &&
         field.type() != FieldDescriptor::TYPE_SINT64;
}

bool fits(const FieldDescriptor& field, const FieldRule& rule) {
  const bool repeated = field.is_repeated();
  const bool text = field.cpp_type() == FieldDescriptor::CPPTYPE_STRING;
  if (rule.role != Role::unknown && field.real_containing_oneof() != nullptr) return false;
  switch (rule.role) {
    case Role::unknown: return true;
    case Role::dtype:
      return !repeated && (field.type() == FieldDescriptor::TYPE_ENUM ||
                           field.type() == FieldDescriptor::TYPE_INT32);
    case Role::shape:
      return !repeated && field.type() == FieldDescriptor::TYPE_MESSAGE &&
             is_shape_message(field.message_type());
    case Role::dims: return repeated && field.type() == FieldDescriptor::TYPE_INT64;
    case Role::varints: return repeated && is_plain_varint(field);
    case Role::fixed32s: return repeated && field.type() == FieldDescriptor::TYPE_FLOAT;
    case Role::fixed64s: return repeated && field.type() == FieldDescriptor::TYPE_DOUBLE;
    case Role::strings: return repeated && text;
    case Role::name:
    case Role::blob: return !repeated && text;
    default: return rule.accepts(wire_type_of(field));
  }
}

// A copy may lack fields, or add its own. Three fields of the right types can be chance, so either
// their names or several typed fields have to bear them out.
bool has_fields_of(const Descriptor& type, const DialectRules& rules) {
  bool named_alike = true;
  for (const std::uint8_t number : {rules.dtype_field, rules.shape_field, rules.raw_field}) {
    const FieldDescriptor* field = type.FindFieldByNumber(number);
    if (field == nullptr) return false;
    named_alike = named_alike && field->name() == rules.field(number).name;
  }
  int value_fields = 0;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldRule& rule = rules.field(static_cast<std::uint32_t>(type.field(i)->number()));
    if (!fits(*type.field(i), rule)) return false;
    value_fields += rule.holds_values() ? 1 : 0;
  }
  return named_alike || value_fields >= 4;
}

bool has_map_elements(const Descriptor& type) {
  const int number = rules_of(Dialect::hydrosphere).type_of(DType::map).field;
  const FieldDescriptor* elements = type.FindFieldByNumber(number);
  if (elements == nullptr || elements->message_type() == nullptr) return false;
  const FieldDescriptor* tensors = elements->message_type()->FindFieldByNumber(1);
  return tensors != nullptr && tensors->is_map();
}

bool has_field(const Descriptor& type, std::uint32_t number, FieldDescriptor::Type kind,
               bool repeated, std::string_view name) {
  const FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(number));
  return field != nullptr && field->type() == kind && field->is_repeated() == repeated &&
         field->name() == name;
}

}  // namespace

const InferFields* recognise_infer_message(const Descriptor& type) {
  for (const InferFields* fields : {&infer_request_fields, &infer_response_fields}) {
    if (!has_field(type, fields->raw, FieldDescriptor::TYPE_BYTES, true, fields->raw_name) ||
        !has_field(type, infer_tensors_field, FieldDescriptor::TYPE_MESSAGE, true,
                   fields->tensors_name)) {
      continue;
    }
    const Descriptor& tensor = *type.FindFieldByNumber(infer_tensors_field)->message_type();
    if (has_field(tensor, infer_datatype_field, FieldDescriptor::TYPE_STRING, false, "datatype") &&
        has_field(tensor, infer_shape_field, FieldDescriptor::TYPE_INT64, true, "shape")) {
      return fields;
    }
  }
  return nullptr;
}

const DialectRules* recognise_tensor(const Descriptor& type) {
  const Dialect family = has_map_elements(type) ? Dialect::hydrosphere : Dialect::tensorflow;
  for (const Dialect dialect : {family, Dialect::onnx}) {
    if (has_fields_of(type, rules_of(dialect))) return &rules_of(dialect);
  }
  return nullptr;
}

}  // namespace tensorwire::detail::message
