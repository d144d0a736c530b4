#include <algorithm>
#include <cstring>

#include "core/text.h"
#include "formats/zip/member.h"
#include "formats/zip/zip.h"

namespace tensorwire::detail::formats {
namespace {

constexpr std::size_t end_record_size = 22;
constexpr std::size_t zip64_locator_size = 20;
constexpr std::size_t zip64_end_size = 56;
constexpr std::size_t entry_size = 46;
constexpr std::size_t local_header_size = 30;

// The little-endian number of `width` bytes at `offset`, which the record must hold.
std::uint64_t number_at(std::string_view record, std::size_t offset, std::size_t width) {
  std::uint64_t value = 0;
  std::memcpy(&value, record.substr(offset, width).data(), width);
  return value;
}

Error damaged_zip(std::size_t offset = 0) {
  return fail(ErrorCode::malformed, offset,
              "it is a zip archive whose directory is cut off or damaged");
}

struct DirectoryPlace {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t count;
  std::string comment;
};

// The end record is last but for a comment, in which its signature may occur again.
Result<DirectoryPlace> find_directory(const ByteSource& file) {
  const std::size_t tail_size =
      std::min(file.size(), zip64_locator_size + end_record_size + UINT16_MAX);
  const std::size_t tail_offset = file.size() - tail_size;
  const auto tail = file.read_string(tail_offset, tail_size);
  TW_TRY(tail);
  std::size_t at = tail_size < end_record_size ? std::string::npos
                                               : tail->rfind("PK\5\6", tail_size - end_record_size);
  while (at != std::string::npos &&
         at + end_record_size + number_at(*tail, at + 20, 2) > tail_size) {
    at = at == 0 ? std::string::npos : tail->rfind("PK\5\6", at - 1);
  }
  if (at == std::string::npos) return damaged_zip();

  DirectoryPlace place{number_at(*tail, at + 16, 4), number_at(*tail, at + 12, 4),
                       number_at(*tail, at + 10, 2),
                       tail->substr(at + end_record_size, number_at(*tail, at + 20, 2))};
  std::size_t end = tail_offset + at;
  if (at >= zip64_locator_size && tail->compare(at - zip64_locator_size, 4, "PK\6\7") == 0) {
    const std::uint64_t offset = number_at(*tail, at - zip64_locator_size + 8, 8);
    if (saturating_add(offset, zip64_end_size) > end) return damaged_zip(end);
    const auto record = file.read_string(offset, zip64_end_size);
    TW_TRY(record);
    if (!record->starts_with("PK\6\6")) return damaged_zip(offset);
    place.count = number_at(*record, 32, 8);
    place.size = number_at(*record, 40, 8);
    place.offset = number_at(*record, 48, 8);
    end = offset;
  }
  if (saturating_add(place.offset, place.size) != end) return damaged_zip(end);
  return place;
}

struct DirectoryEntry {
  std::string_view name;
  std::uint64_t flags, method, crc;
  std::uint64_t size, stored_size, offset;
  std::uint64_t time, system, attributes;
  std::uint64_t limit = 0;  // where the next member, or the directory, starts
};

// A size or an offset of all ones stands for one in the entry's zip64 field.
void apply_zip64(std::string_view extras, DirectoryEntry& entry) {
  while (extras.size() >= 4) {
    std::string_view field = extras.substr(4, number_at(extras, 2, 2));
    const bool is_zip64 = number_at(extras, 0, 2) == zip64_extra;
    extras.remove_prefix(4 + field.size());
    for (std::uint64_t* number : {&entry.size, &entry.stored_size, &entry.offset}) {
      if (!is_zip64 || *number != UINT32_MAX || field.size() < 8) continue;
      *number = number_at(field, 0, 8);
      field.remove_prefix(8);
    }
  }
}

// The directory's size decides how many entries there are, as it does for Python. Its count has
// only 16 bits in some archives, so it is trusted only to show that entries are missing.
Result<std::vector<DirectoryEntry>> parse_entries(std::string_view rest,
                                                  const DirectoryPlace& place,
                                                  Allowance& allowance) {
  std::vector<DirectoryEntry> entries;
  while (!rest.empty()) {
    if (rest.size() < entry_size || !rest.starts_with("PK\1\2")) return damaged_zip(place.offset);
    const std::size_t name_size = number_at(rest, 28, 2);
    const std::size_t extras_size = number_at(rest, 30, 2);
    const std::size_t size = entry_size + name_size + extras_size + number_at(rest, 32, 2);
    if (size > rest.size()) return damaged_zip(place.offset);
    TW_TRY(allowance.take_tensor());
    entries.push_back({rest.substr(entry_size, name_size), number_at(rest, 8, 2),
                       number_at(rest, 10, 2), number_at(rest, 16, 4), number_at(rest, 24, 4),
                       number_at(rest, 20, 4), number_at(rest, 42, 4), number_at(rest, 12, 4),
                       number_at(rest, 5, 1), number_at(rest, 38, 4)});
    apply_zip64(rest.substr(entry_size + name_size, extras_size), entries.back());
    rest.remove_prefix(size);
  }
  if (entries.size() < place.count) return damaged_zip(place.offset);
  return entries;
}

Error overlapping(const DirectoryEntry& entry) {
  return fail(ErrorCode::malformed, entry.offset, "it is a zip archive whose member \"",
              printable(entry.name), "\" overlaps what follows it");
}

Status set_limits(std::vector<DirectoryEntry>& entries, std::uint64_t directory_offset) {
  std::vector<DirectoryEntry*> in_order;
  for (DirectoryEntry& entry : entries) in_order.push_back(&entry);
  std::ranges::sort(in_order, std::greater(), &DirectoryEntry::offset);
  std::uint64_t next = directory_offset;
  for (DirectoryEntry* entry : in_order) {
    entry->limit = std::exchange(next, entry->offset);
    const std::size_t least =
        saturating_add(local_header_size + entry->name.size(), entry->stored_size);
    if (saturating_add(entry->offset, least) > entry->limit) return overlapping(*entry);
  }
  return {};
}

Result<std::size_t> content_offset(const DirectoryEntry& entry, const Content& file) {
  constexpr std::uint64_t encrypted = 1;
  if ((entry.flags & encrypted) != 0)
    return fail(ErrorCode::unsupported, 0, "the member is encrypted");
  const auto header = file->read_string(entry.offset, local_header_size + entry.name.size());
  TW_TRY(header);
  if (!header->starts_with("PK\3\4") || number_at(*header, 8, 2) != entry.method ||
      number_at(*header, 26, 2) != entry.name.size() || !header->ends_with(entry.name)) {
    return fail(ErrorCode::malformed, entry.offset,
                "the member's own header differs from the zip directory");
  }
  const std::size_t offset = entry.offset + header->size() + number_at(*header, 28, 2);
  if (offset + entry.stored_size > entry.limit) return overlapping(entry);
  return offset;
}

Result<Content> content_of(const DirectoryEntry& entry, const Content& file,
                           const Result<std::size_t>& offset) {
  constexpr std::uint64_t stored = 0, deflated = 8;
  if (entry.method != stored && entry.method != deflated && (entry.flags & 1) == 0) {
    return fail(ErrorCode::unsupported, 0, "expected a stored or deflated member, found method ",
                entry.method, "; save it again with numpy.savez");
  }
  if (!offset) return offset.error();
  return open_zip_member(file, {*offset, entry.stored_size, entry.size, entry.method == deflated});
}

ZipDescription description_of(const DirectoryEntry& entry) {
  return {static_cast<std::uint32_t>(entry.crc),
          entry.size,
          entry.stored_size,
          static_cast<std::uint16_t>(entry.method),
          static_cast<std::uint16_t>(entry.flags),
          static_cast<std::uint32_t>(entry.time),
          static_cast<std::uint8_t>(entry.system),
          static_cast<std::uint32_t>(entry.attributes)};
}

bool is_litter(const DirectoryEntry& entry) {
  return (entry.name.ends_with('/') && entry.size == 0) || entry.name.starts_with("__MACOSX/") ||
         entry.name.ends_with(".DS_Store");
}

}  // namespace

Result<ZipDirectory> read_zip_directory(const Content& file, const Limits& limits) {
  auto place = find_directory(*file);
  TW_TRY(place);
  const auto text = file->read_string(place->offset, place->size);
  TW_TRY(text);
  // Besides its tensors, an archive has a few members of its own.
  const Limits of_members{.max_tensors =
                              saturating_add(saturating_multiply(limits.max_tensors, 2), 64)};
  Allowance allowance(of_members);
  auto entries = parse_entries(*text, *place, allowance);
  TW_TRY(entries);
  TW_TRY(set_limits(*entries, place->offset));

  ZipDirectory directory{{}, {}, std::move(place->comment)};
  for (const DirectoryEntry& entry : *entries) {
    const auto offset = content_offset(entry, file);
    const ZipDescription description = description_of(entry);
    (is_litter(entry) ? directory.litter : directory.members)
        .push_back({std::string(entry.name), content_of(entry, file, offset), description.crc,
                    description, offset});
  }
  return directory;
}

}  // namespace tensorwire::detail::formats
