#include "formats/protobuf/detection.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/text.h"
#include "formats/protobuf/text_message.h"
#include "message/find/search.h"

namespace tensorwire::detail::formats {
namespace {

bool is_named_like(const Identity& identity, std::string_view file_name) {
  const KnownType* const known = identity.type.known;
  return known != nullptr && !known->file_name_end.empty() &&
         file_name.ends_with(known->file_name_end);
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

// Where each tensor starts, and how it is read; nothing if that cannot be told.
std::vector<std::pair<std::size_t, Dialect>> tensors_in(std::string_view wire,
                                                        const MessageType& type) {
  std::vector<std::pair<std::size_t, Dialect>> tensors;
  const Schema schema(*type.descriptor);
  if (schema.root() == nullptr) return tensors;
  const Status searched =
      Search(Reader(bytes_of(wire)), {}).run(*schema.root(), [&](const Site& site) -> Result<bool> {
        tensors.emplace_back(site.wire.offset(), site.wire.rules->dialect);
        return false;
      });
  if (!searched) tensors.clear();
  return tensors;
}

bool is_kserve(const Identity& reading) {
  return reading.type.name.starts_with("inference.ModelInfer");
}

// A doubt about the type is none if every reading gives the same tensors. A KServe request and
// response differ only in where raw values lie, so if both fit, there are none.
bool give_same_tensors(std::span<const Identity> readings, std::string_view wire) {
  if (std::ranges::all_of(readings, is_kserve)) return true;
  const auto tensors = tensors_in(wire, readings.front().type);
  return !tensors.empty() && std::ranges::all_of(readings.subspan(1), [&](const Identity& other) {
    return tensors_in(wire, other.type) == tensors;
  });
}

Error ambiguous(std::span<const Identity> readings) {
  std::vector<std::string> names;
  for (const Identity& reading : readings) names.push_back(printable(reading.type.name));
  return fail(ErrorCode::unsupported, 0, "its type is ambiguous; give one of these to ",
              Option::type, ":", listed(names));
}

}  // namespace

std::vector<Identity> read_as_each(std::string_view wire, std::span<const MessageType> types,
                                   bool try_all) {
  // So many fields do not fit by chance, and models are the files that cost most to try again.
  constexpr std::size_t fields_beyond_doubt = 12;
  std::vector<Identity> readings;
  FitWanted wanted = FitWanted::any;
  for (const MessageType& type : types) {
    const WireFit& fit = readings.emplace_back(Identity{type, measure_fit(wire, type, wanted)}).fit;
    if (fit.is_perfect()) wanted = FitWanted::perfect;
    if (!try_all && fit.is_perfect() && fit.fields >= fields_beyond_doubt &&
        !is_kserve(readings.back()))
      return {readings.back()};
  }
  return readings;
}

bool has_perfect(std::span<const Identity> readings) {
  return std::ranges::any_of(readings, &WireFit::is_perfect, &Identity::fit);
}

Result<Identity> choose_type(std::vector<Identity> readings, std::string_view wire,
                             std::string_view file_name) {
  keep_best(readings, file_name);
  if (readings.empty()) return unknown_type();
  if (readings.size() > 1 && readings.front().fit.damage.empty() &&
      !give_same_tensors(readings, wire)) {
    return ambiguous(readings);
  }
  if (readings.size() == 2 && is_kserve(readings[0]) && is_kserve(readings[1])) {
    const bool is_response = lower_case(file_name).find("response") != std::string::npos;
    return std::move(readings[is_response ? 1 : 0]);
  }
  return std::move(readings.front());
}

Error unknown_type() {
  return fail(ErrorCode::unsupported, 0,
              "it is of unknown type: not a tensor, a model or another message that we know; if "
              "it is protobuf, name its type with ",
              Option::type, ", and give its descriptor set if it is your own");
}

// Text names its fields, so any type that parses it fits; the marks only choose among those.
Result<TextIdentity> identify_text(const std::string& text, std::span<const MessageType> types,
                                   const Schemas& schemas, bool lenient) {
  auto parsed = parse_text(text, types, schemas, lenient);
  TW_TRY(parsed);
  // When lenient, a wrong type parses too, by skipping most of the fields.
  const auto merit = [](const WireFit& fit) { return std::pair(fit.marked, fit.fields); };
  std::vector<Identity> best;
  std::string wire;
  for (TextReading& reading : *parsed) {
    const WireFit fit = measure_fit(reading.wire, reading.type);
    if (!best.empty() && merit(fit) < merit(best.front().fit)) continue;
    if (best.empty() || merit(fit) > merit(best.front().fit)) {
      best.clear();
      wire = std::move(reading.wire);
    }
    best.push_back({reading.type, fit});
  }
  if (best.size() > 1) return ambiguous(best);
  return TextIdentity{std::move(best.front()), std::move(wire)};
}

std::string better_type_hint(std::string_view wire, const Identity& stated,
                             const Schemas& schemas) {
  const auto types = schemas.candidates();
  if (stated.fit.is_perfect() || !types) return "";
  std::string hint;
  for (const Identity& reading : read_as_each(wire, *types, true)) {
    if (!reading.fit.is_perfect()) continue;
    hint.append(hint.empty() ? "; it looks like " : " or ").append(printable(reading.type.name));
  }
  return hint;
}

}  // namespace tensorwire::detail::formats
