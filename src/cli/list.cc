#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "commands.h"
#include "document.h"
#include "escape.h"
#include "output.h"

namespace tensorwire::cli {
namespace {

// Over the elements as memory holds them; for a string, its length in 8 bytes and then its bytes.
std::string checksum_of(const Tensor& tensor) {
  uLong crc = 0;
  const auto add = [&](const void* data, std::size_t size) {
    if (size != 0) crc = crc32_z(crc, static_cast<const Bytef*>(data), size);
  };
  if (tensor.dtype() == DType::string) {
    for (const std::string_view text : tensor.strings().value()) {
      const std::uint64_t length = text.size();
      add(&length, sizeof length);
      add(text.data(), text.size());
    }
  } else {
    add(tensor.bytes().data(), tensor.bytes().size());
  }
  char digits[16];
  std::snprintf(digits, sizeof digits, "%08x", static_cast<unsigned>(crc));
  return digits;
}

// One for each entry; empty where there are no values.
std::vector<std::string> checksums_of(const Document& document) {
  document.check_total_size();
  std::vector<std::string> checksums;
  Progress progress("reading", document.entries().size());
  for (const Entry& entry : document.entries()) {
    progress.advance();
    checksums.push_back(entry.has_values() ? checksum_of(document.decode(entry)) : "");
  }
  return checksums;
}

std::string encoding_text(const TensorInfo& info) {
  return std::string(info.external ? "external" : to_string(info.encoding));
}

void print_json(const std::vector<Entry>& entries, const std::vector<std::string>& checksums) {
  print("[");
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const TensorInfo& info = entries[i].info;
    std::string row = i == 0 ? "\n  {" : ",\n  {";
    row += "\"path\": " + json_string(entries[i].path);
    row += ", \"name\": " + json_string(entries[i].name);
    row += ", \"dtype\": " + json_string(to_string(info.dtype));
    row += ", \"shape\": " + to_string(info.shape);
    row += ", \"encoding\": " + json_string(encoding_text(info));
    row += ", \"size\": " + std::to_string(info.decoded_size);
    row += ", \"wire_size\": " + std::to_string(info.wire_size);
    if (!checksums.empty()) {
      row += ", \"crc32\": " + (checksums[i].empty() ? "null" : json_string(checksums[i]));
    }
    print(row + '}');
  }
  print(entries.empty() ? "]\n" : "\n]\n");
}

void print_listing(const Document& document, const std::vector<std::string>& checksums) {
  const std::vector<Entry>& entries = document.entries();
  std::vector<std::vector<std::string>> rows{{"path", "dtype", "shape", "encoding", "size"}};
  if (!checksums.empty()) rows[0].emplace_back("crc32");
  if (std::ranges::any_of(entries, [](const Entry& entry) { return !entry.name.empty(); })) {
    rows[0].emplace_back("name");
  }
  std::size_t total = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    rows.push_back({printable(entry.path), std::string(to_string(entry.info.dtype)),
                    to_string(entry.info.shape), encoding_text(entry.info),
                    entry.has_values() ? size_text(entry.info.decoded_size) : "-"});
    if (!checksums.empty()) rows.back().push_back(checksums[i].empty() ? "-" : checksums[i]);
    rows.back().push_back(printable(entry.name));
    total += std::min(entry.info.decoded_size, SIZE_MAX - total);
  }
  if (!entries.empty()) print_table(rows);
  print(document.kind() + ": " + count_text(entries.size(), "tensor") + ", " + size_text(total) +
        '\n');
}

}  // namespace

void run_list(const ReadArguments& input, const ListArguments& arguments) {
  const Document document(input);
  // All decoding comes first, so that bad input leaves no half-written listing.
  const auto checksums = arguments.checksum ? checksums_of(document) : std::vector<std::string>();
  if (arguments.json) {
    print_json(document.entries(), checksums);
  } else {
    print_listing(document, checksums);
    flush_output();
    document.mention_checkpoint();
  }
}

}  // namespace tensorwire::cli
