#include "formats/tfrecord/record_source.h"

#include <snappy.h>

#include <algorithm>
#include <array>

#include "codec/wire/reader.h"
#include "core/text.h"
#include "formats/tfrecord/framing.h"

namespace tensorwire::detail::formats {
namespace {

// Of a Snappy file, this many bytes always hold the first record's header.
constexpr std::size_t snappy_head_size = snappy_length_size + 5 + 6 * record_header_size;

constexpr const char* stream_is_cut = "the file ends before the stream does";

// A Snappy file has no magic bytes, and the library decodes only whole blocks. So this decodes the
// first block's first elements, each a literal or a copy of earlier bytes, to see a record header.
bool starts_with_snappy_record(Bytes head) {
  if (head.size() < snappy_length_size) return false;
  Reader in(head.first(std::min(head.size(), snappy_head_size)).subspan(snappy_length_size));
  const auto take = [&](std::size_t byte_count) {
    std::size_t number = 0;
    const Reader bytes = in.take(std::min(byte_count, in.size()));
    bytes.copy_to(reinterpret_cast<std::byte*>(&number));
    return number;
  };
  std::uint64_t block_size = 0;
  if (!in.read_varint(block_size, max_varint32_size)) return false;
  std::array<std::byte, record_header_size> header{};
  for (std::size_t size = 0; size < header.size();) {
    if (in.empty()) return false;
    const std::size_t tag = take(1);
    const std::size_t kind = tag & 3;
    std::size_t length = (tag >> 2) + 1;
    std::size_t distance = 0;
    if (kind == 0 && length > 60) length = take(length - 60) + 1;
    if (kind == 1) length = (tag >> 2 & 7) + 4;
    if (kind != 0) distance = kind == 1 ? (tag >> 5) << 8 | take(1) : take(2 * kind - 2);
    if (kind != 0 && (distance == 0 || distance > size)) return false;
    for (; length != 0 && size < header.size(); --length, ++size) {
      if (kind == 0 && in.empty()) return false;
      header[size] = kind == 0 ? static_cast<std::byte>(take(1)) : header[size - distance];
    }
  }
  return starts_with_record_header(header);
}

std::size_t move_bytes(Bytes& from, std::span<std::byte> out) {
  const std::size_t size = std::min(out.size(), from.size());
  std::copy_n(from.data(), size, out.data());
  from = from.subspan(size);
  return size;
}

}  // namespace

Compression compression_of(Bytes head) {
  if (head.size() < 2 || starts_with_record_header(head)) return Compression::none;
  if (starts_with_snappy_record(head)) return Compression::snappy;
  const unsigned magic = static_cast<unsigned>(head[0]) << 8 | static_cast<unsigned>(head[1]);
  if (magic == 0x1f8b) return Compression::gzip;
  // Deflate, a window of at most 32 KiB, no preset dictionary, and check bits that fit.
  return (magic & 0x8f20) == 0x0800 && magic % 31 == 0 ? Compression::zlib : Compression::none;
}

Result<RecordSource> RecordSource::open(std::optional<File> file, Bytes head,
                                        const RecordReadOptions& options) {
  RecordSource source(std::move(file), options);
  std::vector<std::byte>& input = source.input_;
  input.assign(head.begin(), head.end());
  input.resize(std::max(head.size(), snappy_head_size));
  source.unread_ = Bytes(input).first(head.size());
  // A pipe is not waited on for more bytes than it takes to tell.
  const auto is_told = [](Bytes start) {
    return start.size() >= record_header_size &&
           (starts_with_record_header(start) || compression_of(start) != Compression::none);
  };
  while (source.unread_.size() < input.size() && !is_told(source.unread_)) {
    const auto count = source.read_file(std::span(input).subspan(source.unread_.size()));
    TW_TRY(count);
    if (*count == 0) break;
    source.unread_ = Bytes(input).first(source.unread_.size() + *count);
  }
  source.compression_ = compression_of(source.unread_);
  if (source.compression_ == Compression::gzip) source.inflater_.emplace(Inflater::Wrapper::gzip);
  if (source.compression_ == Compression::zlib) source.inflater_.emplace(Inflater::Wrapper::zlib);
  return source;
}

std::optional<std::size_t> RecordSource::known_size() const {
  // The files of /proc and the like claim a size of 0.
  const bool is_plain = file_ && compression_ == Compression::none;
  const auto size = is_plain ? file_->regular_size() : std::nullopt;
  return size == std::size_t{0} ? std::nullopt : size;
}

Result<std::size_t> RecordSource::read_some(std::span<std::byte> out) {
  if (inflater_) return inflate_some(out);
  if (compression_ == Compression::none) {
    return unread_.empty() ? read_file(out) : move_bytes(unread_, out);
  }
  while (block_left_.empty()) {
    const auto found = read_snappy_block();
    TW_TRY(found);
    if (!*found) break;
  }
  return move_bytes(block_left_, out);
}

Result<std::size_t> RecordSource::read_file(std::span<std::byte> out) const {
  if (!file_) return std::size_t{0};
  return file_->read_some(out);
}

// Reads until `size` bytes are unread; false if the file ends first. Memory is taken only as bytes
// arrive to fill it.
Result<bool> RecordSource::hold(std::size_t size) {
  constexpr std::size_t least_input_size = std::size_t{128} << 10;
  if (unread_.size() >= size) return true;
  std::size_t held = unread_.size();
  std::memmove(input_.data(), unread_.data(), held);
  while (held < size) {
    unread_ = Bytes(input_).first(held);
    if (held == input_.size() || input_.size() < least_input_size) {
      input_.resize(std::max(least_input_size, std::min(size, 2 * held)));
      unread_ = Bytes(input_).first(held);
    }
    const auto count = read_file(std::span(input_).subspan(held));
    TW_TRY(count);
    if (*count == 0) return false;
    held += *count;
  }
  unread_ = Bytes(input_).first(held);
  return true;
}

Result<std::size_t> RecordSource::inflate_some(std::span<std::byte> out) {
  while (true) {
    if (const std::size_t size = inflater_->inflate(unread_, out); size != 0) return size;
    if (inflater_->fault() != nullptr) return damaged(inflater_->fault());
    const auto has_more = hold(1);
    TW_TRY(has_more);
    if (*has_more) continue;
    if (inflater_->has_ended()) return std::size_t{0};
    return damaged(stream_is_cut);
  }
}

// False at the end of the file.
Result<bool> RecordSource::read_snappy_block() {
  const auto has_length = hold(snappy_length_size);
  TW_TRY(has_length);
  if (unread_.empty()) return false;
  if (!*has_length) return damaged(stream_is_cut);
  std::uint32_t big_endian = 0;
  std::memcpy(&big_endian, unread_.data(), sizeof big_endian);
  const std::size_t stored_size = __builtin_bswap32(big_endian);
  const auto hold_block = [&](std::size_t size) -> Result<std::string_view> {
    const auto is_held = hold(snappy_length_size + size);
    TW_TRY(is_held);
    if (!*is_held) return damaged(stream_is_cut);
    return as_chars(unread_.subspan(snappy_length_size, size));
  };

  const auto start = hold_block(std::min<std::size_t>(stored_size, max_varint32_size));
  TW_TRY(start);
  constexpr std::size_t best_ratio = 22;  // three bytes can stand for 64
  std::size_t size = 0;
  if (!snappy::GetUncompressedLength(start->data(), start->size(), &size) ||
      size / best_ratio > stored_size || stored_size > snappy::MaxCompressedLength(size)) {
    return damaged("a block's two sizes do not agree");
  }
  // TensorFlow gives a record that is larger than its usual block a block of its own.
  if (size > usual_snappy_block_size && size - record_framing_size > options_.max_record_bytes) {
    return fail(ErrorCode::limit_exceeded, 0, "its Snappy block claims ", size, " bytes, but ",
                Option::max_record_bytes, " is ", options_.max_record_bytes);
  }

  const auto stored = hold_block(stored_size);
  TW_TRY(stored);
  block_.resize(std::max({block_.size(), size, std::size_t{1}}));
  if (!snappy::RawUncompress(stored->data(), stored_size, reinterpret_cast<char*>(block_.data()))) {
    return damaged("a block cannot be decoded");
  }
  unread_ = unread_.subspan(snappy_length_size + stored_size);
  block_left_ = Bytes(block_).first(size);
  return true;
}

Error RecordSource::damaged(const char* why) const {
  return fail(ErrorCode::malformed, 0, "the ", to_string(compression_),
              " stream is damaged: ", why);
}

}  // namespace tensorwire::detail::formats
