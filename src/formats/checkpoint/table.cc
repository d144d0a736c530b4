#include "formats/checkpoint/table.h"

#include <snappy.h>

#include <cstring>
#include <string>

#include "codec/elements/checksum.h"
#include "codec/wire/reader.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/checkpoint/format.h"

namespace tensorwire::detail::formats::checkpoint {
namespace {

constexpr std::size_t footer_size = 48;
constexpr std::size_t block_trailer_size = 5;  // the type, and a checksum

template <class... Pieces>
Error damaged_index(std::size_t offset, const Pieces&... pieces) {
  return fail(ErrorCode::malformed, offset, "the checkpoint's index is damaged: ", pieces...);
}

std::uint32_t fixed32_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t value = 0;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

struct BlockHandle {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  bool read(Reader& in) { return in.read_varint(offset) && in.read_varint(size); }
};

Result<std::string> uncompressed(const std::string& block, std::size_t offset) {
  constexpr std::size_t best_compression = 22;  // three bytes copy at most 64
  std::size_t size = 0;
  std::string plain;
  if (snappy::GetUncompressedLength(block.data(), block.size(), &size) &&
      size / best_compression <= block.size() && size <= max_message_size &&
      snappy::Uncompress(block.data(), block.size(), &plain)) {
    return plain;
  }
  return damaged_index(offset, "a Snappy block does not decompress");
}

Result<std::string> read_block(const ByteSource& file, BlockHandle handle) {
  const std::size_t end = saturating_add(handle.offset, handle.size);
  if (handle.size > max_message_size ||
      saturating_add(end, block_trailer_size) > file.size() - footer_size) {
    return damaged_index(0, "a block of ", handle.size, " bytes at ", handle.offset,
                         " does not fit the file");
  }
  auto block = file.read_string(handle.offset, handle.size + block_trailer_size);
  TW_TRY(block);
  Checksum checksum = Checksum::crc32c();
  checksum.add(bytes_of(*block).first(handle.size + 1));
  if (masked_crc(checksum.value) != fixed32_at(*block, handle.size + 1)) {
    return damaged_index(handle.offset, "a block fails its checksum");
  }
  const auto type = static_cast<std::uint8_t>((*block)[handle.size]);
  block->resize(handle.size);
  if (type == 0) return block;
  if (type == 1) return uncompressed(*block, handle.offset);
  return fail(ErrorCode::unsupported, end,
              "expected plain or Snappy blocks in the checkpoint's index, found compression type ",
              type);
}

// Rows are read from the first on, so the restart points are not needed.
Status for_each_block_row(const ByteSource& file, BlockHandle handle, const VisitRow& visit) {
  const auto block = read_block(file, handle);
  TW_TRY(block);
  const std::size_t size = block->size();
  const std::size_t restarts_size =
      size < 4 ? 4 : (std::size_t{fixed32_at(*block, size - 4)} + 1) * 4;
  if (restarts_size > size) return damaged_index(handle.offset, "a block is cut short");

  std::string key;
  for (Reader in(bytes_of(*block).first(size - restarts_size)); !in.empty();) {
    std::uint64_t shared = 0;
    std::uint64_t added = 0;
    std::uint64_t value_size = 0;
    if (!in.read_varint(shared) || !in.read_varint(added) || !in.read_varint(value_size) ||
        shared > key.size() || saturating_add(added, value_size) > in.size()) {
      return damaged_index(handle.offset, "a row does not fit its block");
    }
    key.resize(shared);
    in.take(added).append_to(key);
    TW_TRY(visit(key, in.take(value_size).buffered()));
  }
  return {};
}

}  // namespace

Status for_each_row(const ByteSource& file, Allowance& allowance, const VisitRow& visit) {
  if (file.size() < footer_size) {
    return damaged_index(0, "it has ", file.size(), " bytes, fewer than its footer takes");
  }
  const std::size_t footer_offset = file.size() - footer_size;
  const auto footer = file.read_string(footer_offset, footer_size);
  TW_TRY(footer);
  Reader handles(bytes_of(*footer));
  BlockHandle unused;
  BlockHandle list;
  if (!footer->ends_with(CheckpointFormat::table_magic) || !unused.read(handles) ||
      !list.read(handles)) {
    return damaged_index(footer_offset, "it does not end in a table's footer and magic number");
  }

  std::size_t blocks_end = 0;
  std::optional<std::string> last_key;
  return for_each_block_row(file, list, [&](std::string_view /*separator*/, Bytes value) -> Status {
    Reader in(value);
    BlockHandle block;
    if (!block.read(in) || block.offset < blocks_end) {
      return damaged_index(list.offset, "its blocks are out of order");
    }
    blocks_end = saturating_add(block.offset, block.size + block_trailer_size);
    return for_each_block_row(file, block, [&](std::string_view key, Bytes row) -> Status {
      if (last_key && key <= *last_key)
        return damaged_index(block.offset, "its keys are out of order");
      TW_TRY(allowance.take_text(key.size(), block.offset));
      last_key = key;
      return visit(key, row);
    });
  });
}

}  // namespace tensorwire::detail::formats::checkpoint
