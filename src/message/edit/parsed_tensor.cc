#include <array>

#include "codec/wire/writer.h"
#include "core/text.h"
#include "message/find/recognise.h"
#include "message/generic.h"
#include "message/path.h"
#include "tensorwire/message.h"

// from_proto and to_proto. Both go by way of the wire, so that they have no rules of their own.
namespace tensorwire::detail::message {
namespace {

Result<const DialectRules*> rules_for(const Message& proto) {
  if (const DialectRules* rules = recognise_tensor(*proto.GetDescriptor())) return rules;
  return fail(ErrorCode::type_mismatch, 0, "expected a tensor message, found a ",
              printable(proto.GetDescriptor()->full_name()));
}

// The fields that come before the raw bytes, if those are all that bears on the tensor's value.
std::optional<std::string> header_of_raw(const Message& proto, const DialectRules& rules) {
  const auto& reflection = *proto.GetReflection();
  if (!reflection.GetUnknownFields(proto).empty()) return std::nullopt;
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(proto, &fields);
  std::string header;
  bool has_raw = false;
  for (const FieldDescriptor* field : fields) {
    const auto number = static_cast<std::uint32_t>(field->number());
    const Role role = rules.field(number).role;
    if (number == rules.raw_field) {
      has_raw = true;
    } else if (role == Role::dtype) {
      const int value = field->enum_type() != nullptr ? reflection.GetEnumValue(proto, field)
                                                      : reflection.GetInt32(proto, field);
      append_varint_field(header, number, static_cast<std::uint32_t>(value));
    } else if (role == Role::shape) {
      append_bytes_field(header, number,
                         reflection.GetMessage(proto, field).SerializePartialAsString());
    } else if (role == Role::dims) {
      for (int i = 0; i < reflection.FieldSize(proto, field); ++i) {
        const std::int64_t size = reflection.GetRepeatedInt64(proto, field, i);
        append_varint_field(header, number, static_cast<std::uint64_t>(size));
      }
    } else if (role != Role::name && role != Role::extra) {
      return std::nullopt;
    }
  }
  return has_raw ? std::optional(header) : std::nullopt;
}

}  // namespace
}  // namespace tensorwire::detail::message

namespace tensorwire {

using namespace detail::message;

Result<Tensor> detail::from_message(const Message& proto, const DecodeOptions& options) {
  return guarded([&]() -> Result<Tensor> {
    const auto rules = rules_for(proto);
    TW_TRY(rules);
    DecodeOptions reading = options;
    reading.dialect = (*rules)->dialect;

    // A raw payload is read where it lies.
    if (auto header = header_of_raw(proto, **rules)) {
      const std::uint8_t number = (*rules)->raw_field;
      std::string scratch;
      const std::string& raw = proto.GetReflection()->GetStringReference(
          proto, proto.GetDescriptor()->FindFieldByNumber(number), &scratch);
      append_tag_and_varint(*header, number, WireType::bytes, raw.size());
      return decode(std::array{bytes_of(*header), bytes_of(raw)}, reading);
    }
    const auto wire = serialize_generic(proto);
    TW_TRY(wire);
    return decode(*wire, reading);
  });
}

Result<void> detail::to_message(const TensorView& tensor, Message& proto,
                                const EncodeOptions& options) {
  return guarded([&]() -> Status {
    const auto rules = rules_for(proto);
    TW_TRY(rules);
    // On its own, a tensor is converted as the encoders do it, not by a message's gentler rule.
    Tensor converted;
    const bool converts = options.convert_to && *options.convert_to != tensor.dtype();
    if (converts) {
      auto result = convert(tensor, *options.convert_to, options.out_of_range);
      TW_TRY(result);
      converted = std::move(*result);
    }
    TensorSet only;
    only.set(root_path, SharedTensor(converts ? converted.view() : tensor, nullptr));
    auto wire = serialize(proto, only, {.encoding = options.encoding});
    TW_TRY(wire);
    if ((*rules)->name_field != 0 && !options.name.empty()) {
      append_bytes_field(*wire, (*rules)->name_field, options.name);
    }
    Reader message;
    const Bytes bytes = bytes_of(*wire);
    TW_TRY(message.open({&bytes, 1}));
    return parse_generic(message, message, proto, depth_allowed({}));
  });
}

}  // namespace tensorwire
