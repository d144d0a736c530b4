#include "formats/protobuf/json_lists.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <vector>

#include "core/memory.h"
#include "core/text.h"
#include "tensorwire/types/options.h"

// A JSON library would refuse the looser syntax that protobuf takes, such as single quotes and
// trailing commas, and so let that pass unchecked. Brackets and strings are all that matter here.
namespace tensorwire::detail::formats {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

const FieldDescriptor* json_field(const Descriptor* type, std::string_view key) {
  if (type == nullptr || type->file()->package() == "google.protobuf") return nullptr;
  if (type->map_key() != nullptr) return type->map_value();
  for (int i = 0; i < type->field_count(); ++i) {
    if (key == type->field(i)->name() || key == type->field(i)->json_name()) return type->field(i);
  }
  return nullptr;
}

class JsonLists {
 public:
  explicit JsonLists(std::string& json) : json_(json) {}

  Status check(const Descriptor& type) {
    std::size_t sizes = 1;
    return next() == '{' ? object(&type, 0, sizes) : Status();
  }

 private:
  struct Nested {
    const FieldDescriptor* field;
    std::vector<std::optional<std::size_t>> lengths;  // of the lists at each level
    std::optional<std::size_t> value_level{};
  };

  // Reads an object. `sizes` is multiplied by the size of each dim of a shape that it holds.
  Status object(const Descriptor* type, int depth, std::size_t& sizes) {
    std::optional<Nested> nested;
    std::size_t own_sizes = 1;
    bool has_shape = false;
    for (++at_; next() != '}' && !at_end();) {
      const std::string_view key = word();
      const FieldDescriptor* const field = json_field(type, key);
      next();
      const std::size_t start = at_;
      if (field != nullptr && field->is_repeated() && next() == '[') {
        Nested found{field, {}};
        TW_TRY(list(found, 0, depth + 1, own_sizes));
        if (found.lengths.size() > 1 && field->message_type() == nullptr) nested = found;
      } else {
        TW_TRY(value(field, depth + 1, own_sizes));
      }
      if (field != nullptr && field->name() == "size") {
        own_sizes = std::strtoull(&json_[start + (is_quote(json_[start]) ? 1 : 0)], nullptr, 10);
      }
      has_shape |= field != nullptr && field->name() == "tensor_shape";
    }
    ++at_;
    sizes = saturating_multiply(sizes, own_sizes);
    return nested && has_shape ? check_count(*nested, own_sizes) : Status();
  }

  static bool is_quote(char c) { return c == '"' || c == '\''; }
  bool at_end() const { return at_ >= json_.size(); }

  // The next character that is no separator, or 0.
  char next() {
    at_ = std::min(json_.find_first_not_of(" \t\r\n\v\f,:", at_), json_.size());
    return json_[at_];
  }

  // A string without its quotes, or a bare word. It always moves on.
  std::string_view word() {
    const std::size_t start = at_++;
    if (!is_quote(json_[start])) {
      at_ = std::min(json_.find_first_of(" \t\r\n\v\f,:[]{}", at_), json_.size());
      return std::string_view(json_).substr(start, at_ - start);
    }
    while (!at_end() && json_[at_] != json_[start]) at_ += json_[at_] == '\\' ? 2U : 1U;
    return std::string_view(json_).substr(start + 1, at_++ - start - 1);
  }

  Status value(const FieldDescriptor* field, int depth, std::size_t& sizes) {
    if (depth > 4 * Limits().max_depth) return refuse("lists and objects nest too deeply");
    if (next() == '{')
      return object(field == nullptr ? nullptr : field->message_type(), depth, sizes);
    if (next() != '[') {
      if (!at_end()) word();
      return {};
    }
    for (++at_; next() != ']' && !at_end();) TW_TRY(value(nullptr, depth + 1, sizes));
    ++at_;
    return {};
  }

  Status list(Nested& nested, std::size_t level, int depth, std::size_t& sizes) {
    if (depth > 4 * Limits().max_depth) return refuse("lists and objects nest too deeply");
    const std::string_view name = nested.field->name();
    const Descriptor* const element = nested.field->message_type();
    if (element != nullptr && element->file()->package() == "google.protobuf")
      return value(nullptr, depth, sizes);
    if (nested.lengths.size() == level) nested.lengths.emplace_back();
    const std::size_t open = at_++;
    std::size_t length = 0;
    for (; next() != ']' && !at_end(); ++length) {
      if (next() == '[') {
        TW_TRY(list(nested, level + 1, depth + 1, sizes));
      } else if (json_.compare(at_, 4, "null") == 0) {
        return refuse("expected a value in ", name,
                      ", found null, which would shift those after it");
      } else {
        if (!nested.value_level) nested.value_level = level;
        if (nested.value_level != level)
          return refuse("the rows of ", name, " are uneven: values stand beside lists");
        TW_TRY(value(nested.field, depth + 1, sizes));
      }
    }
    if (at_end()) return {};
    if (nested.lengths[level].value_or(length) != length) {
      return refuse("the rows of ", name, " are uneven: expected ", *nested.lengths[level],
                    " in each, found ", length);
    }
    if (nested.value_level && nested.lengths.size() > *nested.value_level + 1) {
      return refuse("the rows of ", name, " are uneven: values stand beside lists");
    }
    nested.lengths[level] = length;
    if (level != 0) json_[open] = json_[at_] = ' ';
    ++at_;
    // Rows that are all empty would leave only their commas.
    if (level == 0 && !nested.value_level) std::fill(&json_[open + 1], &json_[at_ - 1], ' ');
    return {};
  }

  // Rows say what shape their writer meant, so none may be left to the repeating of the last value.
  Status check_count(const Nested& nested, std::size_t elements) const {
    std::size_t count = 1;
    for (const auto length : nested.lengths) count = saturating_multiply(count, length.value_or(0));
    const std::string_view name = nested.field->name();
    const std::size_t parts = name.find("complex") != std::string_view::npos ? 2 : 1;
    if (count == saturating_multiply(elements, parts)) return {};
    return refuse("expected rows of ", elements, " elements in all in ", name,
                  ", as the shape has, found ", count, " values");
  }

  template <class... Pieces>
  Error refuse(const Pieces&... pieces) const {
    const std::string_view before = std::string_view(json_).substr(0, at_);
    return fail(ErrorCode::lossy, 0, "line ", std::ranges::count(before, '\n') + 1, ": ",
                pieces...);
  }

  std::string& json_;
  std::size_t at_ = 0;
};

}  // namespace

Result<std::string> with_flat_lists(std::string json, const Descriptor& type) {
  TW_TRY(JsonLists(json).check(type));
  return json;
}

}  // namespace tensorwire::detail::formats
