#include "message/edit/make_room.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <string>

#include "core/text.h"
#include "message/find/recognise.h"
#include "message/map_key.h"
#include "message/path.h"

namespace tensorwire::detail::message {
namespace {

template <class... Pieces>
Error no_way(const Pieces&... why) {
  return fail(ErrorCode::not_found, 0, "the path leads to no tensor field: ", why...);
}

std::string key_in(const Message& entry) {
  const FieldDescriptor* key = entry.GetDescriptor()->map_key();
  const auto& reflection = *entry.GetReflection();
  switch (key->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL: return reflection.GetBool(entry, key) ? "true" : "false";
    case FieldDescriptor::CPPTYPE_INT32: return std::to_string(reflection.GetInt32(entry, key));
    case FieldDescriptor::CPPTYPE_INT64: return std::to_string(reflection.GetInt64(entry, key));
    case FieldDescriptor::CPPTYPE_UINT32: return std::to_string(reflection.GetUInt32(entry, key));
    case FieldDescriptor::CPPTYPE_UINT64: return std::to_string(reflection.GetUInt64(entry, key));
    default: return reflection.GetString(entry, key);
  }
}

class RoomMaker {
 public:
  Status make(Message& root, std::string_view path) {
    const auto steps = split_path(path);
    if (!steps) return no_way("it is not spelled like node[3].attr[\"value\"].tensor");
    constexpr std::size_t deepest = 500;  // each step may be two levels, and protobuf recurses
    if (steps->size() > deepest) return too_deep(0);
    Message* message = &root;
    for (const PathStep& step : *steps) {
      auto next = follow(*message, step);
      TW_TRY(next);
      message = *next;
    }
    const Descriptor& type = *message->GetDescriptor();
    if (recognise_tensor(type) == nullptr)
      return no_way("it ends at a ", printable(type.full_name()));
    return {};
  }

 private:
  Result<Message*> follow(Message& message, const PathStep& step) {
    const Descriptor& type = *message.GetDescriptor();
    const FieldDescriptor* field = type.FindFieldByName(std::string(step.field));
    const bool holds_messages =
        field != nullptr && field->message_type() != nullptr &&
        (!field->is_map() || field->message_type()->map_value()->message_type() != nullptr);
    if (!holds_messages) {
      return no_way(printable(type.full_name()), " has no message field ", printable(step.field));
    }
    if (field->is_repeated() != step.subscript.has_value()) {
      return no_way(step.field, field->is_repeated() ? " needs an" : " takes no", " index or key");
    }
    if (field->is_map()) return map_value(message, *field, step);
    if (field->is_repeated()) return element(message, *field, step);

    const auto& reflection = *message.GetReflection();
    const auto* oneof = field->real_containing_oneof();
    const FieldDescriptor* set =
        oneof == nullptr ? nullptr : reflection.GetOneofFieldDescriptor(message, oneof);
    if (set != nullptr && set != field) {
      return no_way("its oneof holds ", printable(set->name()), ", not ", step.field);
    }
    return reflection.MutableMessage(&message, field);
  }

  static Result<Message*> element(Message& message, const FieldDescriptor& field,
                                  const PathStep& step) {
    const auto& reflection = *message.GetReflection();
    const int size = reflection.FieldSize(message, &field);
    const std::string& text = *step.subscript;
    int index = -1;
    std::from_chars(text.data(), text.data() + text.size(), index);
    if (step.quoted || std::to_string(index) != text) index = -1;  // Paths have one spelling.
    if (index >= 0 && index < size)
      return reflection.MutableRepeatedMessage(&message, &field, index);
    if (index == size && recognise_tensor(*field.message_type()) != nullptr) {
      return reflection.AddMessage(&message, &field);
    }
    return no_way(step.field, " has ", size, " elements, and none at ", printable(*step.subscript));
  }

  Result<Message*> map_value(Message& message, const FieldDescriptor& field, const PathStep& step) {
    const auto& reflection = *message.GetReflection();
    const auto [place, is_new] = maps_.try_emplace({&message, &field});
    auto& entries = place->second;
    for (int i = 0; is_new && i < reflection.FieldSize(message, &field); ++i) {
      Message* entry = reflection.MutableRepeatedMessage(&message, &field, i);
      entries[key_in(*entry)] = entry;
    }

    const Descriptor& entry_type = *field.message_type();
    const auto key = key_as_field(*entry_type.map_key(), *step.subscript, step.quoted);
    Message*& entry = entries[*step.subscript];
    if (key && entry == nullptr) {
      entry = reflection.AddMessage(&message, &field);
      if (!entry->ParsePartialFromString(*key)) entry = nullptr;
    }
    if (!key || entry == nullptr) {
      return no_way(printable(*step.subscript), " is not spelled as a key of ", step.field);
    }
    return entry->GetReflection()->MutableMessage(entry, entry_type.map_value());
  }

  // Reflection can only list a map's entries, so each map met is indexed once.
  std::map<std::pair<const Message*, const FieldDescriptor*>, std::map<std::string, Message*>>
      maps_;
};

}  // namespace

Status make_room(Message& message, std::vector<std::string_view> paths) {
  // So that tensor[9] is appended before tensor[10], whichever was set first.
  std::ranges::sort(paths, {}, [](std::string_view path) { return std::pair(path.size(), path); });
  RoomMaker maker;
  for (const std::string_view path : paths) {
    if (Status made = maker.make(message, path); !made) {
      return at_path(path, std::move(made).error());
    }
  }
  return {};
}

}  // namespace tensorwire::detail::message
