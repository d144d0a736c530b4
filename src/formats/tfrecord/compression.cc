#include "formats/tfrecord/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "formats/tfrecord/framing.h"

namespace tensorwire::detail::formats {
namespace {

constexpr std::size_t compressed_block_size = std::size_t{64} << 10;
constexpr std::size_t most_at_once = std::size_t{1} << 30;  // zlib counts in 32 bits

int window_bits(Compression compression) {
  return MAX_WBITS + (compression == Compression::gzip ? 16 : 0);
}

// zlib's state points back at the stream, so that must never move.
std::shared_ptr<z_stream> new_stream(int (*end)(z_stream*)) {
  return {new z_stream{}, [end](z_stream* stream) {
            end(stream);
            delete stream;
          }};
}

Error zlib_refused(int status) {
  return fail(status == Z_MEM_ERROR ? ErrorCode::out_of_memory : ErrorCode::io, 0,
              "zlib failed: ", zError(status));
}

// Runs inflate or deflate once, drops from `in` what it read, and returns the size that it wrote.
std::size_t step(int (*run)(z_stream*, int), z_stream& stream, int flush, Bytes& in,
                 std::span<std::byte> out, int& status) {
  const auto in_size = static_cast<uInt>(std::min(in.size(), most_at_once));
  const auto out_size = static_cast<uInt>(std::min(out.size(), most_at_once));
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = in_size;
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out_size;
  status = run(&stream, flush);
  in = in.subspan(in_size - stream.avail_in);
  return out_size - stream.avail_out;
}

}  // namespace

Compression compression_of(Bytes head) {
  if (head.size() < 2 || starts_with_record_header(head)) return Compression::none;
  const unsigned magic = static_cast<unsigned>(head[0]) << 8 | static_cast<unsigned>(head[1]);
  if (magic == 0x1f8b) return Compression::gzip;
  // Deflate, a window of at most 32 KiB, no preset dictionary, and check bits that fit.
  return (magic & 0x8f20) == 0x0800 && magic % 31 == 0 ? Compression::zlib : Compression::none;
}

Result<RecordSource> RecordSource::open(std::optional<File> file, Bytes head) {
  RecordSource source(std::move(file));
  std::vector<std::byte>& input = source.input_;
  input.assign(head.begin(), head.end());
  input.resize(std::max(head.size(), record_header_size));
  std::size_t size = head.size();
  while (size < input.size()) {
    const auto count = source.read_file(std::span(input).subspan(size));
    TW_TRY(count);
    if (*count == 0) break;
    size += *count;
  }
  source.unread_ = Bytes(input).first(size);
  source.compression_ = compression_of(source.unread_);
  if (source.compression_ == Compression::none) return source;

  source.stream_ = new_stream(inflateEnd);
  const int status = inflateInit2(source.stream_.get(), window_bits(source.compression_));
  if (status != Z_OK) return zlib_refused(status);
  return source;
}

std::optional<std::size_t> RecordSource::known_size() const {
  // The files of /proc and the like claim a size of 0.
  const auto size = file_ && !stream_ ? file_->regular_size() : std::nullopt;
  return size == std::size_t{0} ? std::nullopt : size;
}

Result<std::size_t> RecordSource::read_some(std::span<std::byte> out) {
  if (stream_) return inflate_some(out);
  if (unread_.empty()) return read_file(out);
  const std::size_t size = std::min(out.size(), unread_.size());
  std::copy_n(unread_.data(), size, out.data());
  unread_ = unread_.subspan(size);
  return size;
}

Result<std::size_t> RecordSource::read_file(std::span<std::byte> out) const {
  if (!file_) return std::size_t{0};
  return file_->read_some(out);
}

Status RecordSource::refill() {
  input_.resize(compressed_block_size);
  unread_ = {};
  const auto count = read_file(input_);
  TW_TRY(count);
  unread_ = Bytes(input_).first(*count);
  return {};
}

Result<std::size_t> RecordSource::inflate_some(std::span<std::byte> out) {
  while (true) {
    if (status_ == Z_MEM_ERROR) return zlib_refused(status_);
    if (status_ != Z_OK && status_ != Z_BUF_ERROR && status_ != Z_STREAM_END) {
      return damaged(stream_->msg != nullptr ? stream_->msg : zError(status_));
    }
    if (unread_.empty() && !may_hold_output_) {
      TW_TRY(refill());
      if (unread_.empty() && status_ == Z_STREAM_END) return std::size_t{0};
      if (unread_.empty()) return damaged("the file ends before the stream does");
    }
    if (status_ == Z_STREAM_END) {
      // Gzip members may follow each other, and part anywhere.
      if (compression_ != Compression::gzip || unread_.front() != std::byte{0x1f}) {
        return damaged("other bytes follow its end");
      }
      inflateReset(stream_.get());
    }
    const std::size_t size = step(inflate, *stream_, Z_NO_FLUSH, unread_, out, status_);
    may_hold_output_ = stream_->avail_out == 0 && status_ != Z_STREAM_END;
    if (size != 0) return size;
  }
}

Error RecordSource::damaged(const char* why) const {
  return fail(ErrorCode::malformed, 0, "the ", compression_ == Compression::gzip ? "gzip" : "zlib",
              " stream is damaged: ", why);
}

Result<Deflater> Deflater::create(Compression compression) {
  Deflater deflater;
  deflater.output_.resize(compressed_block_size);
  deflater.stream_ = new_stream(deflateEnd);
  constexpr int default_memory_level = 8;
  const int status =
      deflateInit2(deflater.stream_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                   window_bits(compression), default_memory_level, Z_DEFAULT_STRATEGY);
  if (status != Z_OK) return zlib_refused(status);
  return deflater;
}

Status Deflater::write(Bytes bytes, OutputFile& file) { return run(bytes, Z_NO_FLUSH, file); }

Status Deflater::finish(OutputFile& file) { return run({}, Z_FINISH, file); }

Status Deflater::run(Bytes bytes, int flush, OutputFile& file) {
  for (int status = Z_OK; flush == Z_FINISH ? status != Z_STREAM_END : !bytes.empty();) {
    const std::size_t size = step(deflate, *stream_, flush, bytes, output_, status);
    if (status != Z_OK && status != Z_STREAM_END) return zlib_refused(status);
    if (size != 0) TW_TRY(file.write(Bytes(output_).first(size)));
  }
  return {};
}

}  // namespace tensorwire::detail::formats
