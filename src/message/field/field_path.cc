#include "message/field/field_path.h"

#include <charconv>

#include "core/tensor_access.h"
#include "core/text.h"
#include "message/map_key.h"
#include "message/path.h"

namespace tensorwire::detail::message {
namespace {

using Pick = FieldStep::Pick;

std::optional<DType> dtype_of_field(const FieldDescriptor& field) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_FLOAT: return DType::float32;
    case FieldDescriptor::CPPTYPE_DOUBLE: return DType::float64;
    case FieldDescriptor::CPPTYPE_ENUM:
    case FieldDescriptor::CPPTYPE_INT32: return DType::int32;
    case FieldDescriptor::CPPTYPE_INT64: return DType::int64;
    case FieldDescriptor::CPPTYPE_UINT32: return DType::uint32;
    case FieldDescriptor::CPPTYPE_UINT64: return DType::uint64;
    case FieldDescriptor::CPPTYPE_BOOL: return DType::boolean;
    default: return std::nullopt;
  }
}

std::string what_field_is(const FieldDescriptor& field) {
  if (field.is_map()) return "a map";
  const std::string start = field.is_repeated() ? "a repeated " : "a ";
  if (field.message_type() == nullptr) return start + std::string(field.type_name()) + " field";
  return start + "message of type " + printable(field.message_type()->full_name());
}

FieldStep step_through(const FieldDescriptor& field) {
  return {&field, static_cast<std::uint32_t>(field.number()), wire_type_of(field)};
}

Error no_such_field(const Descriptor& type, std::string_view name) {
  std::string names;
  for (int i = 0; i < type.field_count(); ++i) {
    names.append(i == 0 ? "" : ", ").append(type.field(i)->name());
  }
  return fail(ErrorCode::not_found, 0, printable(type.full_name()), " has no field ",
              printable(name), "; it has ", names.empty() ? "none" : printable(names));
}

Status pick_key(const PathStep& part, FieldStep& step) {
  const FieldDescriptor& key = *step.field->message_type()->map_key();
  auto key_field = part.subscript ? key_as_field(key, *part.subscript, part.quoted) : std::nullopt;
  if (!key_field) {
    return fail(ErrorCode::not_found, 0, part.field, " is a map, so it needs a key of type ",
                std::string(key.type_name()), ", spelled like ", part.field,
                key.type() == FieldDescriptor::TYPE_STRING ? "[\"a\"]"
                : key.type() == FieldDescriptor::TYPE_BOOL ? "[true]"
                                                           : "[7]");
  }
  step.pick = Pick::key;
  step.key = *part.subscript;
  step.key_field = std::move(*key_field);
  return {};
}

Status pick_elements(const PathStep& part, FieldStep& step) {
  const bool every = part.subscript == "*" && !part.quoted;
  if (step.field->message_type() == nullptr) {
    if (!part.subscript || every) return {};
    return fail(ErrorCode::unsupported, 0, part.field, " is ", what_field_is(*step.field),
                ", which is taken whole: leave out the index");
  }
  const std::string text = part.quoted ? "" : part.subscript.value_or("");
  std::from_chars(text.data(), text.data() + text.size(), step.index);
  if (!every && std::to_string(step.index) != text) {
    return fail(ErrorCode::not_found, 0, part.field, " is ", what_field_is(*step.field),
                ", so it needs an index or [*]");
  }
  step.pick = every ? Pick::every : Pick::index;
  return {};
}

Status add_steps(const Descriptor& type, const PathStep& part, bool is_last,
                 std::vector<FieldStep>& steps) {
  const FieldDescriptor* field = type.FindFieldByName(std::string(part.field));
  if (field == nullptr) return no_such_field(type, part.field);
  const FieldDescriptor& value =
      field->is_map() && part.subscript ? *field->message_type()->map_value() : *field;
  if (is_last ? !dtype_of_field(value) : value.message_type() == nullptr) {
    return fail(ErrorCode::type_mismatch, 0, "expected ", is_last ? "a number field" : "a message",
                ", but ", &value == field ? "" : "a value of ", part.field, " is ",
                what_field_is(value));
  }
  FieldStep& step = steps.emplace_back(step_through(*field));
  if (field->is_map()) {
    TW_TRY(pick_key(part, step));
    steps.push_back(step_through(value));
    return {};
  }
  if (field->is_repeated()) return pick_elements(part, step);
  if (!part.subscript) return {};
  return fail(ErrorCode::not_found, 0, part.field, " is ", what_field_is(*field),
              ", so it takes no index or key");
}

}  // namespace

Result<FieldPath> FieldPath::resolve(const Descriptor& type, std::string_view path) {
  const auto parts = split_path(path);
  if (!parts) {
    return fail(ErrorCode::not_found, 0, "expected a path spelled like data[*].embedding, found \"",
                printable(path), "\"");
  }
  if (parts->empty()) {
    return fail(ErrorCode::type_mismatch, 0, "expected a number field, but the path is the whole ",
                printable(type.full_name()));
  }
  if (parts->size() > max_rank) return too_deep(0);

  FieldPath resolved;
  for (const PathStep& part : *parts) {
    const Descriptor& holder =
        resolved.steps.empty() ? type : *resolved.leaf().field->message_type();
    if (Status added = add_steps(holder, part, &part == &parts->back(), resolved.steps); !added) {
      return in_context(path, std::move(added).error());
    }
    if (resolved.leaf().pick == Pick::every) ++resolved.rank;
  }
  if (resolved.leaf().field->is_repeated()) ++resolved.rank;
  resolved.dtype = *dtype_of_field(*resolved.leaf().field);
  return resolved;
}

std::string FieldPath::text(std::size_t count, std::span<const std::size_t> rows) const {
  std::string path;
  for (std::size_t i = 0; i < count; ++i) {
    const FieldStep& step = steps[i];
    if (i != 0 && steps[i - 1].pick == Pick::key) continue;
    path.append(i == 0 ? "" : ".").append(step.field->name());
    if (step.pick == Pick::whole) continue;
    path += '[';
    if (step.pick == Pick::index) {
      path += std::to_string(step.index);
    } else if (step.pick == Pick::every) {
      path += rows.empty() ? "*" : std::to_string(rows.front());
      if (!rows.empty()) rows = rows.subspan(1);
    } else if (step.field->message_type()->map_key()->type() == FieldDescriptor::TYPE_STRING) {
      append_quoted(path, step.key);
    } else {
      path += step.key;
    }
    path += ']';
  }
  return path;
}

}  // namespace tensorwire::detail::message
