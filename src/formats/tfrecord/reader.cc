#include "formats/tfrecord/reader.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/memory.h"
#include "formats/tfrecord/framing.h"
#include "formats/tfrecord/record_source.h"

namespace tensorwire {
namespace detail::formats {

/// Finds records in a buffer that it refills a little at a time, so that each byte's checksum is
/// taken while the byte is still in the cache.
class RecordParser {
 public:
  RecordParser(RecordSource source, std::string name, const RecordReadOptions& options)
      : source_(std::move(source)), name_(std::move(name)), options_(options) {}

  Compression compression() const { return source_.compression(); }
  bool is_cut() const { return is_cut_; }

  Result<std::optional<Bytes>> next() {
    lent_ = at_;
    std::size_t size = 0;
    if (take_record(size))
      return std::optional(Bytes(buffer_.get() + lent_ + record_header_size, size));
    if (failure_) return *failure_;
    return std::optional<Bytes>();
  }

  Result<std::span<const Bytes>> next_batch(std::size_t count) {
    // If this batch is like the last, it is cheaper to move to the front before it than amid it.
    const std::size_t last_size = at_ - std::exchange(lent_, at_);
    if (last_size + read_size > capacity_of(buffer_) - at_) move_to_front();
    sizes_.clear();
    batch_.clear();
    while (sizes_.size() < count) {
      // Nothing may throw once a record has been taken, or it would be lost.
      if (sizes_.size() == std::min(sizes_.capacity(), batch_.capacity()) && !reserve_batch())
        break;
      std::size_t size = 0;
      if (!take_record(size)) break;
      sizes_.push_back(size);
    }
    if (sizes_.empty() && failure_) return *failure_;
    std::size_t start = lent_;
    for (const std::size_t size : sizes_) {
      batch_.emplace_back(buffer_.get() + start + record_header_size, size);
      start += size + record_framing_size;
    }
    return std::span<const Bytes>(batch_);
  }

  void next_chunk(RecordShare share, bool may_wait, RecordChunk& chunk) {
    lent_ = at_;
    const std::size_t first = number_;
    sizes_.clear();
    chunk.is_last = false;
    while (at_ - lent_ < (may_wait ? read_size : 1) || holds_whole_record()) {
      std::size_t size = 0;
      chunk.is_last = !take_record(size);
      if (chunk.is_last) break;
      sizes_.push_back(size);
    }
    const std::size_t skipped = (share.first + share.stride - first % share.stride) % share.stride;
    chunk.first_number = first + skipped;
    chunk.records.clear();
    std::size_t used = 0;
    for (std::size_t i = 0, start = lent_, wanted = skipped; i < sizes_.size(); ++i) {
      if (i == wanted) {
        chunk.records.emplace_back(buffer_.get() + start + record_header_size, sizes_[i]);
        used += sizes_[i] + record_framing_size;
        wanted = saturating_add(wanted, share.stride);
      }
      start += sizes_[i] + record_framing_size;
    }
    // A batch of many small files must not hold a whole buffer for each.
    if (!succeeds(used < capacity_of(buffer_) / 4 ? copy_records(chunk, used)
                                                  : give_buffer(chunk))) {
      chunk.records.clear();
      chunk.is_last = true;
    }
    chunk.error = failure_;
  }

 private:
  static constexpr std::size_t read_size = std::size_t{128} << 10;
  static constexpr std::size_t few_bytes = std::size_t{16} << 10;

  std::size_t held() const { return end_ - at_; }

  bool holds_whole_record() const {
    if (held() < record_framing_size) return false;
    std::size_t size = 0;
    std::memcpy(&size, buffer_.get() + at_, record_length_size);
    return size <= held() - record_framing_size;
  }

  // Memory that is far too large is not kept, so that one huge record does not cost it for ever.
  static Status fit_memory(Memory& memory, std::size_t size) {
    if (size <= capacity_of(memory) && capacity_of(memory) / 4 <= size + 256) return {};
    auto fresh = allocate_memory(size);
    TW_TRY(fresh);
    memory = std::move(*fresh);
    return {};
  }

  static Status copy_records(RecordChunk& chunk, std::size_t size) {
    TW_TRY(fit_memory(chunk.memory, size));
    std::byte* next = chunk.memory.get();
    for (Bytes& record : chunk.records) {
      const std::byte* const start = std::exchange(next, std::ranges::copy(record, next).out);
      record = {start, record.size()};
    }
    return {};
  }

  // Takes the chunk's old memory in exchange, and so copies only the start of the next record.
  Status give_buffer(RecordChunk& chunk) {
    if (!chunk.is_last) {
      TW_TRY(fit_memory(chunk.memory, std::max({held(), (at_ - lent_) / 2, 2 * read_size})));
      std::copy_n(buffer_.get() + at_, held(), chunk.memory.get());
    }
    buffer_.swap(chunk.memory);
    end_ = chunk.is_last ? 0 : held();
    lent_ = at_ = 0;
    return {};
  }

  bool reserve_batch() {
    return succeeds(guarded([&] {
      sizes_.reserve(2 * sizes_.size() + 64);
      batch_.reserve(sizes_.capacity());
      return Status();
    }));
  }

  // False at the end, or with a failure.
  bool take_record(std::size_t& size) {
    if (failure_) return false;
    if (held() < record_header_size && !hold_header()) return false;
    if (!checksum_follows(crc32c_, buffer_.get() + at_, record_length_size)) [[unlikely]] {
      return succeeds(fail(ErrorCode::malformed, 0, "the checksum of its length is wrong",
                           number_ == 0 ? "; this may be no TFRecord file" : ""));
    }
    std::memcpy(&size, buffer_.get() + at_, record_length_size);
    const bool is_held = saturating_add(size, record_framing_size) <= held();
    if ((!is_held || size > options_.max_record_bytes) && !succeeds(hold_data(size))) return false;
    if (!checksum_follows(crc32c_, buffer_.get() + at_ + record_header_size, size)) [[unlikely]] {
      return succeeds(fail(ErrorCode::malformed, 0, "the checksum of its data is wrong"));
    }
    at_ += size + record_framing_size;
    offset_ += size + record_framing_size;
    ++number_;
    return true;
  }

  [[gnu::noinline]] bool hold_header() {
    if (!succeeds(read_up_to(record_header_size, false)) || held() == 0) return false;
    is_cut_ = held() < record_header_size;
    return !is_cut_ ||
           succeeds(fail(ErrorCode::malformed, 0, "expected a header of ", record_header_size,
                         " bytes, found the end of the file after ", held()));
  }

  [[gnu::noinline]] Status hold_data(std::size_t size) {
    const std::size_t whole = saturating_add(size, record_framing_size);
    const auto cut_after = [&](std::size_t found) {
      is_cut_ = true;
      return fail(ErrorCode::malformed, 0, "expected ", size,
                  " bytes of data and a checksum, found the end of the file after ",
                  found - std::min(found, record_header_size));
    };
    const bool too_long = size > options_.max_record_bytes;
    const auto file_size =
        too_long || whole > capacity_of(buffer_) ? source_.known_size() : std::nullopt;
    if (file_size && saturating_add(offset_, whole) > *file_size) {
      return cut_after(*file_size - std::min(*file_size, offset_));
    }
    if (too_long) {
      return fail(ErrorCode::limit_exceeded, 0, "it claims ", size, " bytes, but ",
                  Option::max_record_bytes, " is ", options_.max_record_bytes);
    }
    TW_TRY(read_up_to(whole, file_size.has_value()));
    return held() < whole ? Status(cut_after(held())) : Status();
  }

  // Stops sooner at the end of the file. Unless the size is `certain`, memory is only taken as
  // bytes arrive to fill it.
  Status read_up_to(std::size_t size, bool certain) {
    if (end_ - lent_ <= few_bytes || size > capacity_of(buffer_) - at_) move_to_front();
    while (held() < size) {
      if (end_ == capacity_of(buffer_) || (certain && size > capacity_of(buffer_) - at_)) {
        TW_TRY(grow(certain ? at_ + size : 0));
      }
      // Stopping just after a large record leaves next to nothing to move to the front.
      const std::size_t wanted =
          size > few_bytes ? saturating_add(size - held(), record_header_size) : read_size;
      const auto count =
          source_.read_some({buffer_.get() + end_, std::min(wanted, capacity_of(buffer_) - end_)});
      TW_TRY(count);
      if (*count == 0) break;
      end_ += *count;
    }
    return {};
  }

  void move_to_front() {
    if (lent_ == 0) return;
    std::memmove(buffer_.get(), buffer_.get() + lent_, end_ - lent_);
    at_ -= lent_;
    end_ -= std::exchange(lent_, 0);
  }

  Status grow(std::size_t least) {
    auto larger = allocate_memory(std::max({least, 2 * capacity_of(buffer_), 2 * read_size}));
    TW_TRY(larger);
    std::copy_n(buffer_.get(), end_, larger->get());
    buffer_ = std::move(*larger);
    return {};
  }

  // Keeps an error, as that of the next record.
  bool succeeds(Status status) {
    if (status) return true;
    Error error =
        in_context("record " + std::to_string(number_) + " at offset " + std::to_string(offset_),
                   std::move(status).error());
    error.offset = offset_;
    failure_ = name_.empty() ? std::move(error) : in_context(name_, std::move(error));
    return false;
  }

  RecordSource source_;
  std::string name_;
  RecordReadOptions options_;
  simd::Crc32c crc32c_ = simd::active().crc32c;
  std::optional<Error> failure_;
  bool is_cut_ = false;
  std::size_t number_ = 0;  // of the next record
  std::size_t offset_ = 0;

  Memory buffer_;
  std::size_t lent_ = 0;  // where the records of this call start
  std::size_t at_ = 0;    // where the next one does
  std::size_t end_ = 0;
  std::vector<std::size_t> sizes_;
  std::vector<Bytes> batch_;
};

struct RecordAccess {
  static RecordReader reader(std::unique_ptr<RecordParser> parser) {
    return RecordReader(std::move(parser));
  }
  static RecordParser& parser(RecordReader& reader) { return *reader.parser_; }
};

bool ends_inside_record(RecordReader& reader) { return RecordAccess::parser(reader).is_cut(); }

void read_chunk(RecordReader& reader, RecordShare share, bool may_wait, RecordChunk& chunk) {
  RecordAccess::parser(reader).next_chunk(share, may_wait, chunk);
}

std::optional<Compression> sniff_records(Bytes head) {
  if (starts_with_record_header(head)) return Compression::none;
  const Compression compression = compression_of(head);
  if (compression == Compression::none) return std::nullopt;
  if (compression == Compression::snappy) return compression;  // It is told by that header alone.
  auto source = RecordSource::open(std::nullopt, head, {});
  if (!source) return std::nullopt;
  std::array<std::byte, record_header_size> header{};
  for (std::size_t size = 0; size < header.size();) {
    const auto count = source->read_some(std::span(header).subspan(size));
    if (!count || (*count == 0 && size != 0)) return std::nullopt;
    if (*count == 0) return source->compression();
    size += *count;
  }
  return starts_with_record_header(header) ? std::optional(source->compression()) : std::nullopt;
}

Result<RecordReader> open_records(File file, Bytes head, std::string name,
                                  const RecordReadOptions& options) {
  return guarded([&]() -> Result<RecordReader> {
    auto source = RecordSource::open(std::move(file), head, options);
    if (!source && !name.empty()) return in_context(name, std::move(source).error());
    TW_TRY(source);
    return RecordAccess::reader(
        std::make_unique<RecordParser>(std::move(*source), std::move(name), options));
  });
}

namespace {

Error no_reader() { return fail(ErrorCode::io, 0, "the reader has been moved from"); }

}  // namespace
}  // namespace detail::formats

using namespace detail::formats;

std::string_view to_string(Compression compression) noexcept {
  switch (compression) {
    case Compression::none: return "none";
    case Compression::gzip: return "gzip";
    case Compression::zlib: return "zlib";
    case Compression::snappy: return "snappy";
  }
  return "unknown";
}

RecordReader::RecordReader(std::unique_ptr<RecordParser> parser) noexcept
    : parser_(std::move(parser)) {}
RecordReader::RecordReader(RecordReader&& other) noexcept = default;
RecordReader& RecordReader::operator=(RecordReader&& other) noexcept = default;
RecordReader::~RecordReader() = default;

Result<RecordReader> RecordReader::open(const std::filesystem::path& path,
                                        const RecordReadOptions& options) {
  return guarded([&]() -> Result<RecordReader> {
    auto file = File::open_for_reading(path);
    if (!file) return in_context(path.native(), std::move(file).error());
    return open_records(std::move(*file), {}, path.native(), options);
  });
}

Result<std::optional<Bytes>> RecordReader::next() {
  return guarded([&]() -> Result<std::optional<Bytes>> {
    if (!parser_) return no_reader();
    return parser_->next();
  });
}

Result<std::span<const Bytes>> RecordReader::next_batch(std::size_t count) {
  return guarded([&]() -> Result<std::span<const Bytes>> {
    if (!parser_) return no_reader();
    return parser_->next_batch(count);
  });
}

Compression RecordReader::compression() const noexcept {
  return parser_ ? parser_->compression() : Compression::none;
}

}  // namespace tensorwire
