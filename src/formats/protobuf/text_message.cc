#include "formats/protobuf/text_message.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "core/text.h"
#include "formats/protobuf/json_lists.h"
#include "message/generic.h"
#include "tensorwire/types/options.h"

namespace tensorwire::detail::formats {
namespace {

constexpr std::string_view white_space = " \t\r\n\v\f";

// From the first character that is neither white space nor in a comment.
std::string_view first_words(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

bool is_json(std::string_view text) { return first_words(text).starts_with('{'); }

bool has_first_key(const google::protobuf::Descriptor& type, std::string_view text) {
  std::string_view key = first_words(text);
  if (is_json(text)) key.remove_prefix(key.find('"') + 1);
  key = key.substr(0, key.find_first_of(" \t\r\n\":{<"));
  for (int i = 0; i < type.field_count(); ++i) {
    if (key == type.field(i)->name() || key == type.field(i)->json_name()) return true;
  }
  return false;
}

bool nests_too_deeply(const std::string& text) {
  google::protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  TextError ignored;
  google::protobuf::io::Tokenizer tokens(&stream, &ignored);
  tokens.set_comment_style(google::protobuf::io::Tokenizer::SH_COMMENT_STYLE);
  for (int depth = 0; tokens.Next();) {
    const std::string& token = tokens.current().text;
    if (token == "}" || token == ">") depth = std::max(depth - 1, 0);
    if ((token == "{" || token == "<") && ++depth > Limits().max_depth) return true;
  }
  return false;
}

// Text format spells out the message in an Any, under its upstream name. Protobuf does not apply
// its limit on nesting inside one, so the text is measured when the first is met.
class AnyTypes final : public google::protobuf::TextFormat::Finder {
 public:
  AnyTypes(const std::string& text, const Schemas& schemas, bool lenient)
      : text_(text), schemas_(schemas), lenient_(lenient) {}

  bool is_too_deep() const { return is_too_deep_.value_or(false); }

  const google::protobuf::Descriptor* FindAnyType(const google::protobuf::Message& /*any*/,
                                                  const std::string& /*prefix*/,
                                                  const std::string& name) const override {
    if (!is_too_deep_) is_too_deep_ = nests_too_deeply(text_);
    if (*is_too_deep_) return nullptr;
    const auto* const type = schemas_.find(name).descriptor;
    return type == nullptr && lenient_ ? google::protobuf::Empty::descriptor() : type;
  }

 private:
  const std::string& text_;
  const Schemas& schemas_;
  bool lenient_;
  mutable std::optional<bool> is_too_deep_;
};

bool parse_into_message(const std::string& text, const Schemas& schemas, bool lenient,
                        google::protobuf::Message& message, TextError& error) {
  if (is_json(text)) {
    const auto flat = with_flat_lists(text, *message.GetDescriptor());
    if (!flat) {
      error.message = flat.error().message;
      return false;
    }
    google::protobuf::util::JsonParseOptions options;
    options.ignore_unknown_fields = lenient;
    const auto status = google::protobuf::util::JsonStringToMessage(*flat, &message, options);
    error.message = std::string(status.message());
    return status.ok();
  }
  google::protobuf::TextFormat::Parser parser;
  const AnyTypes any_types(text, schemas, lenient);
  parser.SetFinder(&any_types);
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(lenient);
  parser.AllowPartialMessage(true);
  parser.SetRecursionLimit(Limits().max_depth);
  if (parser.ParseFromString(text, &message)) return true;
  if (any_types.is_too_deep()) error.message = "messages nest too deeply";
  return false;
}

// Keeps the errors of the types that read furthest, which are the likeliest to be meant.
class ClosestErrors {
 public:
  bool empty() const { return lines_.empty(); }
  std::string lines() const { return listed(lines_); }

  void add(const MessageType& type, const TextError& error) {
    constexpr std::size_t most_shown = 3;
    constexpr std::size_t longest_shown = 300;
    if (error.place < place_) return;
    if (error.place > place_) *this = ClosestErrors();
    place_ = error.place;
    if (messages_.size() == most_shown || !messages_.insert(error.message).second) return;

    std::string& line = lines_.emplace_back("as " + printable(type.name));
    if (place_.first > 0) {
      line +=
          ", line " + std::to_string(place_.first) + ", column " + std::to_string(place_.second);
    }
    // A JSON error goes on to quote the place, and to point at it from a last line.
    std::string message =
        error.message.substr(0, std::min(error.message.rfind('\n'), longest_shown));
    std::ranges::replace(message, '\n', ' ');
    line.append(": ").append(printable(message));
  }

 private:
  std::pair<int, int> place_{};
  std::set<std::string> messages_;
  std::vector<std::string> lines_;
};

}  // namespace

Result<std::vector<TextReading>> parse_text(const std::string& text,
                                            std::span<const MessageType> types,
                                            const Schemas& schemas, bool lenient) {
  if (first_words(text).empty())
    return fail(ErrorCode::malformed, 0, "it is empty but for white space and comments");
  std::vector<TextReading> readings;
  ClosestErrors errors;
  for (const MessageType& type : types) {
    if (types.size() > 1 && !has_first_key(*type.descriptor, text)) continue;
    const auto message = schemas.new_message(type);
    if (TextError error; parse_into_message(text, schemas, lenient, *message, error)) {
      auto wire = serialize_partial(*message);
      TW_TRY(wire);
      readings.push_back({type, std::move(*wire)});
    } else if (readings.empty()) {
      errors.add(type, error);
    }
  }
  if (!readings.empty()) return readings;

  const std::string format = is_json(text) ? "JSON" : "text";
  if (errors.empty()) {
    const std::string_view start = first_words(text).substr(0, 40);
    return fail(ErrorCode::unsupported, 0, "it is ", format,
                " that starts as no known message does, with ",
                in_quotes(start.substr(0, start.find_first_of("\r\n"))));
  }
  bool has_unknown_field = false;
  for (const std::string_view sign :
       {"no field named", "Cannot find field", "no such field", "not find type"}) {
    has_unknown_field |= errors.lines().find(sign) != std::string::npos;
  }
  Error error = fail(ErrorCode::malformed, 0, "the ", format, " does not parse");
  if (has_unknown_field) {
    error = extended(std::move(error), " (", Option::lenient, " skips unknown fields)");
  }
  return extended(std::move(error), ":", errors.lines());
}

}  // namespace tensorwire::detail::formats
