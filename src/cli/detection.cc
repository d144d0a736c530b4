#include "detection.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "escape.h"
#include "failure.h"
#include "foreign_formats.h"
#include "input_file.h"
#include "text_encoding.h"
#include "text_message.h"

namespace tensorwire::cli {
namespace {

bool is_named_like(const Identity& identity, std::string_view file_name) {
  const KnownType* const known = identity.type.known;
  return known != nullptr && !known->file_name_end.empty() &&
         file_name.ends_with(known->file_name_end);
}

std::vector<Identity> read_as_each(std::string_view wire, std::span<const MessageType> types) {
  std::vector<Identity> readings;
  for (const MessageType& type : types) readings.push_back({type, measure_fit(wire, type)});
  return readings;
}

// Content comes first, since files get renamed. The name settles ties, and is the last resort.
void keep_best(std::vector<Identity>& readings, std::string_view file_name) {
  const auto rank = [&](const Identity& reading) {
    const WireFit& fit = reading.fit;
    const bool damaged = !fit.damage.empty();
    // Damage is reported whichever type is chosen, so there the one that reads most will do.
    return std::tuple(!fit.is_plausible(), damaged, damaged ? fit.oddities : fit.faults(),
                      !is_named_like(reading, file_name), damaged ? SIZE_MAX - fit.fields : 0);
  };
  std::erase_if(readings, [&](const Identity& reading) {
    return !reading.fit.is_plausible() && !is_named_like(reading, file_name);
  });
  if (readings.empty()) return;
  const auto best = rank(*std::ranges::min_element(readings, {}, rank));
  std::erase_if(readings, [&](const Identity& reading) { return rank(reading) != best; });
}

Identity the_only_one(std::vector<Identity> readings) {
  if (readings.empty()) {
    refuse_input(
        "it is not a tensor, a model or another message of a known type; if it is protobuf, name "
        "its type with --type, and your own schema with --descriptor-set");
  }
  if (readings.size() > 1 && readings.front().fit.damage.empty()) {
    std::string message = "its type is ambiguous; choose one with --type:";
    for (const Identity& reading : readings) {
      message.append("\n  ").append(printable(reading.type.name));
    }
    refuse_input(message);
  }
  return std::move(readings.front());
}

void refuse_if_foreign(std::optional<std::string_view> description) {
  if (description) refuse_input(std::string("it is ").append(*description));
}

// Text names its fields, so any type that parses it fits; the marks only choose among those.
Identity identify_text(const std::string& text, std::span<const MessageType> types,
                       const Schemas& schemas, bool lenient) {
  refuse_if_foreign(foreign_text(text));
  std::vector<Identity> readings;
  for (TextReading& reading : parse_text(text, types, schemas, lenient)) {
    readings.push_back(
        {reading.type, measure_fit(reading.wire, reading.type), std::move(reading.wire)});
  }
  // When lenient, a wrong type parses too, by skipping most of the fields.
  const auto merit = [](const Identity& r) { return std::pair(r.fit.marked, r.fit.fields); };
  const auto best = merit(*std::ranges::max_element(readings, {}, merit));
  std::erase_if(readings, [&](const Identity& reading) { return merit(reading) != best; });
  return the_only_one(std::move(readings));
}

}  // namespace

Identity identify(std::string_view content, const std::string& file_name, const Schemas& schemas,
                  const ReadArguments& arguments) {
  const bool stated = !arguments.type.empty();
  const auto types = stated ? std::vector{schemas.named(arguments.type)} : schemas.candidates();
  if (content.empty()) refuse_input("it is empty");
  if (content.size() > largest_message) {
    refuse_if_foreign(foreign_format(content, file_name));
    refuse_input("it is 2 GiB or more, which no protobuf message can be");
  }

  std::vector<Identity> readings = read_as_each(content, types);
  if (std::ranges::none_of(readings, &WireFit::is_perfect, &Identity::fit)) {
    refuse_if_foreign(foreign_format(content, file_name));
    if (const auto text = as_text(content)) {
      return identify_text(*text, types, schemas, arguments.lenient);
    }
  }
  if (!stated) keep_best(readings, file_name);
  return the_only_one(std::move(readings));
}

std::string better_type_hint(std::string_view wire, const Identity& stated,
                             const Schemas& schemas) {
  if (stated.fit.is_perfect()) return "";
  std::string hint;
  for (const Identity& reading : read_as_each(wire, schemas.candidates())) {
    if (!reading.fit.is_perfect()) continue;
    hint.append(hint.empty() ? "; it looks like " : " or ").append(printable(reading.type.name));
  }
  return hint;
}

}  // namespace tensorwire::cli
