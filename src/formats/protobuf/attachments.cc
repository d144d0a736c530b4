#include <google/protobuf/descriptor.h>

#include <algorithm>

#include "codec/wire/field.h"
#include "codec/wire/lookup.h"
#include "formats/protobuf/listing.h"

namespace tensorwire::detail::formats {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

// Goes through a message by its descriptor, and collects what is in no tensor.
class RestOfMessage {
 public:
  explicit RestOfMessage(const OpenMessage& message) : message_(message) {}

  std::vector<std::string> operations;
  std::vector<std::string> any_values;
  std::vector<std::string> unknown_fields;

  // `numbers` takes the values of the node's attribute that `wire` is part of, if it is.
  Status walk(const Reader& wire, const Descriptor& type, int depth_left, std::string* numbers) {
    const bool is_node = type.name() == "NodeDef" || type.name() == "NodeProto";
    std::string operation;
    std::vector<std::string> attributes;
    TW_TRY(for_each_field(wire, depth_left, [&](const Field& field) -> Status {
      const FieldDescriptor* const known = type.FindFieldByNumber(static_cast<int>(field.number));
      if (known == nullptr) {
        unknown_fields.push_back(std::to_string(field.number) + ':' + field.value.to_string());
        return {};
      }
      const std::string_view name = known->name();
      const Descriptor* const inner =
          field.type == WireType::bytes ? known->message_type() : nullptr;
      if (inner == nullptr) {
        if (is_node && is_one_of(name, {"op", "op_type"})) operation = field.value.to_string();
        if (numbers != nullptr && is_one_of(name, {"i", "f", "b", "ints", "floats"}))
          field.value.append_to(*numbers);
        return {};
      }
      if (inner->full_name() == "google.protobuf.Any")
        any_values.push_back(field.value.to_string());
      if (!is_node || !is_one_of(name, {"attr", "attribute"})) {
        return walk(field.value, *inner, depth_left - 1,
                    inner->name() == "NameAttrList" ? nullptr : numbers);
      }
      std::string values;
      TW_TRY(walk(field.value, *inner, depth_left - 1, &values));
      const std::string key(text_at(field.value, {map_key_field}));
      // Names with an underscore are TensorFlow's notes to itself.
      if (!values.empty() && !key.starts_with('_') &&
          !std::ranges::binary_search(message_.attribute_offsets, field.value.offset())) {
        attributes.push_back(' ' + key + '=' + values);
      }
      return {};
    }));
    // Nodes that only hold or pass on a tensor differ with the way in which weights are stored.
    if (!is_node || is_one_of(operation, {"Const", "Constant", "Cast", "Identity", "NoOp"}))
      return {};
    std::ranges::sort(attributes);
    for (const std::string& attribute : attributes) operation += attribute;
    operations.push_back(std::move(operation));
    return {};
  }

 private:
  const OpenMessage& message_;
};

}  // namespace

Status attach_rest_of_message(const OpenMessage& message, Attachments& attachments) {
  RestOfMessage rest(message);
  TW_TRY(rest.walk(Reader(message.wire()), *message.identity.type.descriptor,
                   depth_allowed(message.options.limits), nullptr));
  for (const auto& [title, texts] : {std::pair("(operations)", &rest.operations),
                                     {"(Any values)", &rest.any_values},
                                     {"(unknown fields)", &rest.unknown_fields}}) {
    if (texts->empty()) continue;
    // Writers put the entries of maps, and TensorFlow its functions, in any order.
    std::ranges::sort(*texts);
    const auto read = [tensor = shared_strings(*texts)] { return tensor; };
    TW_TRY(attachments.add({path_within(message.path_prefix, title), true, read}, 0));
  }
  return {};
}

}  // namespace tensorwire::detail::formats
