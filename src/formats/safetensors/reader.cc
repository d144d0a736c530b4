#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>
#include <unordered_set>

#include "core/tensor_access.h"
#include "core/text.h"
#include "formats/safetensors/format.h"
#include "formats/safetensors/header.h"
#include "formats/safetensors/safetensors.h"

namespace tensorwire::detail::formats {
namespace safetensors {
namespace {

Result<std::string> read_header_text(const ByteSource& file) {
  if (file.size() < length_size) {
    return fail(ErrorCode::malformed, 0,
                "expected the 8-byte length of a safetensors header, found ", file.size(),
                " bytes");
  }
  std::uint64_t size = 0;
  TW_TRY(file.read(0, std::as_writable_bytes(std::span(&size, 1))));
  if (size > std::min(max_header_size, file.size() - length_size)) {
    return fail(ErrorCode::malformed, 0, "expected a safetensors header of at most ",
                std::min(max_header_size, file.size() - length_size), " bytes, found a length of ",
                size);
  }
  return file.read_string(length_size, size);
}

// Of a repeated name, the last counts.
std::vector<Header::Entry*> in_order_of_data(std::vector<Header::Entry>& entries) {
  std::vector<Header::Entry*> kept;
  std::unordered_set<std::string_view> names(entries.size());
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (names.insert(entry->name).second) kept.push_back(&*entry);
  }
  std::ranges::sort(kept, {},
                    [](const Header::Entry* e) { return std::tuple(e->begin, e->end, e); });
  return kept;
}

Status check_range(const Header::Entry& entry, const Type* type, std::size_t previous_end,
                   std::size_t data_size) {
  if (entry.begin != previous_end || entry.end < entry.begin) {
    return fail(ErrorCode::malformed, 0, "expected a range that starts at ", previous_end,
                ", where the one before it ends, found ", entry.begin, " to ", entry.end);
  }
  if (entry.end > data_size) {
    return fail(ErrorCode::malformed, 0, "it is truncated: expected data up to byte ", entry.end,
                ", found ", data_size, " bytes");
  }
  const auto count = checked_element_count(entry.shape);
  TW_TRY(count);
  if (type == nullptr) return {};
  const Coding coding = type->coding();
  if (*count % coding.per_unit != 0) {
    return fail(ErrorCode::invalid_tensor, 0, "expected elements of ", coding.dtype,
                " that fill whole bytes, found shape ", entry.shape);
  }
  if (coding.byte_size(*count) == entry.end - entry.begin) return {};
  return fail(ErrorCode::invalid_tensor, 0, "expected ", coding.byte_size(*count), " bytes for ",
              coding.dtype, " of shape ", entry.shape, ", found ", entry.end - entry.begin);
}

Error unknown_dtype(std::string_view name) {
  return fail(ErrorCode::unsupported, 0, "cannot read the dtype \"", printable(name), "\"",
              name.starts_with("F6_") ? ", a 6-bit float; save it as a wider type" : "");
}

}  // namespace
}  // namespace safetensors

Result<SafetensorsIndex> read_safetensors(const ByteSource& file, std::size_t max_tensors) {
  using namespace safetensors;
  const auto text = read_header_text(file);
  TW_TRY(text);
  auto header = parse_header(*text, max_tensors);
  TW_TRY(header);
  const std::size_t start = length_size + text->size();

  SafetensorsIndex index{{}, std::move(header->metadata)};
  index.entries.reserve(header->entries.size());
  std::size_t end = 0;
  for (Header::Entry* entry : in_order_of_data(header->entries)) {
    const Type* type = std::ranges::find(types, entry->dtype, &Type::name);
    if (type == std::end(types)) type = nullptr;
    if (Status checked = check_range(*entry, type, end, file.size() - start); !checked) {
      return about_tensor(entry->name, std::move(checked).error());
    }
    const std::size_t offset = start + std::exchange(end, entry->end);
    if (type == nullptr) {
      index.entries.push_back({std::move(entry->name), safetensors::unknown_dtype(entry->dtype)});
    } else {
      index.entries.push_back({std::move(entry->name),
                               StoredArray{type->coding(), entry->shape, &file, {offset, offset}}});
    }
  }
  if (start + end == file.size()) return index;
  return fail(ErrorCode::malformed, start + end,
              "expected the end of the file after the last tensor, found ",
              file.size() - start - end, " more bytes");
}

std::optional<Result<ShardIndex>> read_shard_index(std::string_view text) {
  using nlohmann::json;
  if (text.find("\"weight_map\"") == std::string_view::npos) return std::nullopt;
  json root;
  try {
    root = json::parse(text.begin(), text.end());
  } catch (const json::exception& problem) {
    if (text.find("\"weight_map\":") == std::string_view::npos) return std::nullopt;
    return fail(ErrorCode::malformed, 0,
                "expected JSON as the index of shards: ", safetensors::cause_of(problem));
  }
  if (!root.is_object() || !root.contains("weight_map")) return std::nullopt;

  Error bad = fail(ErrorCode::malformed, 0, "expected weight_map to map names to file names");
  if (!root["weight_map"].is_object()) return bad;
  ShardIndex index;
  for (const auto& item : root["weight_map"].items()) {
    if (!item.value().is_string()) return bad;
    index.shard_of[item.key()] = item.value().get<std::string>();
  }
  if (!root.contains("metadata") || !root["metadata"].is_object()) return index;
  for (const auto& item : root["metadata"].items()) {
    const json& value = item.value();
    if (value.is_structured()) continue;  // printing it would recurse without bound
    index.metadata[item.key()] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return index;
}

}  // namespace tensorwire::detail::formats
