#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "core/tensor_access.h"
#include "core/text.h"
#include "formats/document.h"
#include "formats/safetensors/format.h"
#include "formats/safetensors/header.h"
#include "formats/safetensors/types.h"
#include "formats/tensors/array_tensor.h"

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

Result<bool> SafetensorsFormat::list(Document& document, const InputFile& file) {
  using namespace safetensors;
  const ByteSource& content = *file.content;
  const auto text = read_header_text(content);
  TW_TRY(text);
  auto header = parse_header(*text, document.options().decode.limits.max_tensors);
  TW_TRY(header);
  document.kind = "safetensors";
  document.is_tensors_alone = true;
  document.metadata = std::move(header->metadata);

  const std::size_t start = length_size + text->size();
  std::size_t end = 0;
  for (const Header::Entry* entry : in_order_of_data(header->entries)) {
    const Type* type = std::ranges::find(types, entry->dtype, &Type::name);
    if (type == std::end(types)) type = nullptr;
    if (Status checked = check_range(*entry, type, end, content.size() - start); !checked) {
      return about_tensor(entry->name, std::move(checked).error());
    }
    const std::size_t offset = start + std::exchange(end, entry->end);
    if (type == nullptr) {
      TW_TRY(document.add(entry->name, entry->name,
                          Item::bad(safetensors::unknown_dtype(entry->dtype))));
      continue;
    }
    const StoredArray array{type->coding(), entry->shape, nullptr, {offset, offset}};
    TW_TRY(document.add(entry->name, entry->name,
                        Item::raw(type->dtype, entry->shape, entry->end - entry->begin,
                                  {std::make_shared<ArrayTensor>(array, file.content)})));
  }
  if (start + end == content.size()) return true;
  return fail(ErrorCode::malformed, start + end,
              "expected the end of the file after the last tensor, found ",
              content.size() - start - end, " more bytes");
}

}  // namespace tensorwire::detail::formats
