#include "records/field_reference.h"

#include <map>
#include <memory>
#include <optional>
#include <random>

#include "support/mutation.h"
#include "support/outcome.h"
#include "support/slices.h"
#include "tensorwire/field.h"
#include "tensorwire/types/tensor_set.h"

namespace tensorwire::test {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Calls `use(value)` with a singular field, or with element `i` of a repeated one.
template <class Use>
auto with_number(const Message& message, const FieldDescriptor* field, int i, Use use) {
  const auto& reflection = *message.GetReflection();
#define TW_GET(Type)                                                         \
  use(field->is_repeated() ? reflection.GetRepeated##Type(message, field, i) \
                           : reflection.Get##Type(message, field))
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_FLOAT: return TW_GET(Float);
    case FieldDescriptor::CPPTYPE_DOUBLE: return TW_GET(Double);
    case FieldDescriptor::CPPTYPE_INT32: return TW_GET(Int32);
    case FieldDescriptor::CPPTYPE_INT64: return TW_GET(Int64);
    case FieldDescriptor::CPPTYPE_UINT32: return TW_GET(UInt32);
    case FieldDescriptor::CPPTYPE_UINT64: return TW_GET(UInt64);
    case FieldDescriptor::CPPTYPE_ENUM: return TW_GET(EnumValue);
    default: return TW_GET(Bool);
  }
#undef TW_GET
}

// The path's text for an entry of this map.
std::string entry_path(const FieldDescriptor& map, const Message& entry) {
  const FieldDescriptor* key = map.message_type()->map_key();
  const std::string_view name = map.name();
  if (key->type() == FieldDescriptor::TYPE_STRING) {
    return key_path(name, entry.GetReflection()->GetString(entry, key));
  }
  return std::string(name) + '[' +
         with_number(entry, key, 0,
                     [](auto value) -> std::string {
                       if constexpr (std::same_as<decltype(value), bool>)
                         return value ? "true" : "false";
                       return std::to_string(value);
                     }) +
         ']';
}

struct ReferenceStep {
  const FieldDescriptor* field;
  std::string text;
  int index = every;  // of a repeated message

  static constexpr int every = -1;

  bool is_axis() const { return field->is_repeated() && !field->is_map() && index == every; }
};

using ReferencePath = std::vector<ReferenceStep>;

std::string spelled(const ReferencePath& path) {
  std::string text;
  for (const ReferenceStep& step : path) {
    if (!step.text.empty()) text += (text.empty() ? "" : ".") + step.text;
  }
  return text;
}

// Prefers the fields, indices and keys that the message has.
void extend_path(const Message& message, std::mt19937_64& random, ReferencePath& path) {
  const auto& reflection = *message.GetReflection();
  const Descriptor& type = *message.GetDescriptor();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  if (fields.empty() || random() % 4 == 0) {
    for (int i = 0; i < type.field_count(); ++i) fields.push_back(type.field(i));
  }
  const FieldDescriptor* field = fields[random() % fields.size()];
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING)
    return extend_path(message, random, path);
  path.push_back({field, std::string(field->name())});
  if (field->message_type() == nullptr) return;
  if (!field->is_repeated())
    return extend_path(reflection.GetMessage(message, field), random, path);

  const int size = reflection.FieldSize(message, field);
  const int index = static_cast<int>(
      random() % static_cast<unsigned>(size + (size == 0 || random() % 8 == 0 ? 1 : 0)));
  const Message& element =
      index < size ? reflection.GetRepeatedMessage(message, field, index)
                   : *reflection.GetMessageFactory()->GetPrototype(field->message_type());
  if (!field->is_map()) {
    const bool every = random() % 2 == 0;
    path.back().text += every ? "[*]" : '[' + std::to_string(index) + ']';
    if (!every) path.back().index = index;
    return extend_path(element, random, path);
  }
  path.back().text = entry_path(*field, element);
  const FieldDescriptor* value = field->message_type()->map_value();
  path.push_back({value, ""});
  if (value->message_type() != nullptr) {
    extend_path(element.GetReflection()->GetMessage(element, value), random, path);
  }
}

// What lies at the end of a path, by reflection.
struct Gathered {
  bool gather(const Message& message, std::span<const ReferenceStep> path, std::size_t axis = 0) {
    const auto& reflection = *message.GetReflection();
    const ReferenceStep& step = path.front();
    const int size = step.field->is_repeated() ? reflection.FieldSize(message, step.field) : 1;
    if (step.is_axis() && sizes.emplace(axis, size).first->second != size) return false;
    const auto element = [&](int i) -> const Message& {
      return step.field->is_repeated() ? reflection.GetRepeatedMessage(message, step.field, i)
                                       : reflection.GetMessage(message, step.field);
    };
    if (step.field->is_map()) {
      // A dynamic message still lists the entries that later ones replace.
      int i = size - 1;
      while (i >= 0 && entry_path(*step.field, element(i)) != step.text) --i;
      return i >= 0 && gather(element(i), path.subspan(1), axis);
    }
    if (step.index != ReferenceStep::every) {
      return step.index < size && gather(element(step.index), path.subspan(1), axis);
    }
    for (int i = 0; i < size; ++i) {
      if (path.size() == 1) {
        with_number(message, step.field, i, [&](auto value) {
          bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
        });
      } else if (!gather(element(i), path.subspan(1), axis + (step.is_axis() ? 1 : 0))) {
        return false;
      }
    }
    return true;
  }

  std::map<std::size_t, int> sizes;  // of each axis
  std::string bytes;
};

// The shape and the bytes; "none" if the path leads nowhere, or to uneven rows.
std::string reference_outcome(const Message& message, const ReferencePath& path) {
  Gathered gathered;
  if (!gathered.gather(message, path)) return "none";
  Shape shape;
  for (const ReferenceStep& step : path) {
    if (step.is_axis()) shape.push_back(gathered.sizes[shape.rank()]);
  }
  return to_string(shape) + gathered.bytes;
}

std::string field_outcome(const Result<Tensor>& tensor) {
  if (tensor) return to_string(tensor->shape()) + element_bytes(*tensor);
  const ErrorCode code = tensor.error().code;
  return code == ErrorCode::not_found || code == ErrorCode::invalid_tensor
             ? "none"
             : describe(tensor.error());
}

std::string destination_difference(const std::string& wire, const Descriptor& type,
                                   const std::string& path, const Tensor& expected) {
  Tensor reused = Tensor::allocate(DType::uint8, {expected.bytes().size() / 2 * 3}).value();
  if (!decode_field_into(wire, type, path, reused) || identity(reused) != identity(expected)) {
    return "a reused tensor differs";
  }
  const std::string spare(600, '\x5a');
  std::string room = std::string(expected.bytes().size(), '\0') + spare;
  const Buffer buffer{expected.dtype(), std::as_writable_bytes(std::span(room))};
  if (!decode_field_into(wire, type, path, buffer) || room != element_bytes(expected) + spare) {
    return "a buffer differs";
  }
  for (const OutOfRange mode : {OutOfRange::error, OutOfRange::round}) {
    const auto wide =
        decode_field(wire, type, path, {.convert_to = DType::float64, .out_of_range = mode});
    const auto converted = convert(expected, DType::float64, mode);
    const bool alike = wide ? outcome(wide) == outcome(converted)
                            : !converted && converted.error().code == wide.error().code;
    if (!alike) return "conversion differs";
  }
  return "";
}

std::string append_difference(const Message& prototype, const ReferencePath& path,
                              const Tensor& values) {
  const bool has_index = std::ranges::any_of(
      path, [](const ReferenceStep& step) { return step.index != ReferenceStep::every; });
  std::string wire;
  const auto appended = append_field(wire, *prototype.GetDescriptor(), spelled(path), values);
  if (!appended) return has_index ? "" : "append_field refuses: " + describe(appended.error());
  const std::unique_ptr<Message> message(prototype.New());
  if (!message->ParseFromString(wire)) return "protobuf refuses what append_field wrote";
  const std::string expected = to_string(values.shape()) + element_bytes(values);
  return reference_outcome(*message, path) == expected ? "" : "append_field writes other values";
}

class RandomNumbers {
 public:
  explicit RandomNumbers(std::uint64_t seed) : random_(seed) {}

  std::string message(const Descriptor& type, int depth) {
    // A few favourites, so that fields meet themselves again.
    std::vector<const FieldDescriptor*> fields;
    for (auto count = 1 + random_() % 5; count > 0; --count) {
      const auto from_end =
          random_() % (random_() % 2 == 0 ? 9 : 99) % static_cast<unsigned>(type.field_count());
      fields.push_back(type.field(type.field_count() - 1 - static_cast<int>(from_end)));
    }
    std::string wire;
    for (auto count = random_() % 7; count > 0; --count) {
      const std::string field = one(*fields[random_() % fields.size()], depth);
      wire += random_() % 16 == 0  ? number_field(777, 7)
              : random_() % 4 == 0 ? field + field
                                   : field;
    }
    return wire;
  }

 private:
  static std::uint32_t wire_type(const FieldDescriptor& field) {
    switch (field.type()) {
      case FieldDescriptor::TYPE_FLOAT:
      case FieldDescriptor::TYPE_FIXED32:
      case FieldDescriptor::TYPE_SFIXED32: return 5;
      case FieldDescriptor::TYPE_DOUBLE:
      case FieldDescriptor::TYPE_FIXED64:
      case FieldDescriptor::TYPE_SFIXED64: return 1;
      default: return 0;
    }
  }

  std::string number(const FieldDescriptor& field, bool small) {
    const std::uint64_t bits = small ? random_() % 4 - 1 : random_() >> random_() % 64;
    if (wire_type(field) == 0) return varint(bits);
    return raw<std::uint64_t>({bits}).substr(0, wire_type(field) == 1 ? 8 : 4);
  }

  std::string one(const FieldDescriptor& field, int depth, bool is_key = false) {
    const auto at = static_cast<std::uint32_t>(field.number());
    if (field.is_map()) {
      const Descriptor& entry = *field.message_type();
      const std::string key = random_() % 8 == 0 ? "" : one(*entry.map_key(), depth, true);
      std::string value;
      for (auto count = random_() % 4 == 0 ? random_() % 3 : 1; count > 0; --count)
        value += one(*entry.map_value(), depth);
      return bytes_field(at, random_() % 4 == 0 ? value + key : key + value);
    }
    if (field.message_type() != nullptr) {
      const std::string inner = depth == 0 ? "" : message(*field.message_type(), depth - 1);
      return field.type() == FieldDescriptor::TYPE_GROUP ? tag(at, 3) + inner + tag(at, 4)
                                                         : bytes_field(at, inner);
    }
    if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      return bytes_field(at, std::string("a\"].\n").substr(0, random_() % 3 * 2));
    }
    const bool small = is_key || field.enum_type() != nullptr || random_() % 4 == 0;
    if (!field.is_repeated() || random_() % 3 == 0)
      return tag(at, wire_type(field)) + number(field, small);
    std::string run;
    for (auto count = random_() % (random_() % 40 == 0 ? 3000 : 6); count > 0; --count)
      run += number(field, small);
    return bytes_field(at, run);
  }

  std::mt19937_64 random_;
};

}  // namespace

FieldComparison compare_fields(const std::string& wire, const Message& prototype) {
  silence_protobuf();
  const Descriptor& type = *prototype.GetDescriptor();
  const std::unique_ptr<Message> message(prototype.New());
  const bool is_sound = message->ParseFromString(wire);
  std::mt19937_64 random(std::hash<std::string>()(wire));
  const Sliced sliced = Sliced::randomly(wire, random);
  FieldComparison comparison;
  for (int round = 0; round < 4 && comparison.difference.empty(); ++round) {
    ReferencePath path;
    extend_path(is_sound ? *message : prototype, random, path);
    const std::string text = spelled(path);
    const auto found = decode_field(wire, type, text);
    if (outcome(decode_field(sliced.slices(), type, text)) != outcome(found))
      return {text + ": slices differ"};
    // Fields off the path are not read, so their damage goes unseen.
    if (!is_sound) continue;
    if (field_outcome(found) != reference_outcome(*message, path)) {
      return {text + ": " + (found ? "other values" : describe(found.error()))};
    }
    if (!found) continue;
    comparison.values += found->shape().element_count();
    comparison.difference = destination_difference(wire, type, text, *found) +
                            append_difference(prototype, path, *found);
    if (!comparison.difference.empty()) comparison.difference.insert(0, text + ": ");
  }
  return comparison;
}

std::string random_numbers(const Descriptor& type, std::uint64_t seed) {
  return RandomNumbers(seed).message(type, 3);
}

}  // namespace tensorwire::test
