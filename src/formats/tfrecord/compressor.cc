#include "formats/tfrecord/compressor.h"

#include <snappy.h>
#include <zlib.h>

#include <algorithm>

#include "formats/tfrecord/framing.h"

namespace tensorwire::detail::formats {

Compressor::Compressor(Compression compression, Sink sink)
    : compression_(compression), sink_(std::move(sink)) {
  if (compression != Compression::gzip && compression != Compression::zlib) return;
  // zlib's state points back at the stream, so that must never move.
  stream_.reset(new z_stream{}, [](z_stream* stream) {
    deflateEnd(stream);
    delete stream;
  });
  constexpr int default_memory_level = 8;
  const int window_bits = MAX_WBITS + (compression == Compression::gzip ? 16 : 0);
  if (deflateInit2(stream_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits,
                   default_memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  output_.resize(std::size_t{128} << 10);
}

Status Compressor::write(Bytes bytes) {
  if (bytes.empty()) return {};
  if (compression_ == Compression::snappy) return write_snappy_blocks(bytes);
  if (!stream_) return sink_(bytes);
  if (std::exchange(is_finished_, false)) deflateReset(stream_.get());
  is_paused_ = false;
  return deflate_to_sink(bytes, Z_NO_FLUSH);
}

Result<std::string> Compressor::pause() {
  if (!stream_ || is_finished_) return std::string();
  if (!std::exchange(is_paused_, true)) TW_TRY(deflate_to_sink({}, Z_SYNC_FLUSH));
  std::string ending("\x03\x00", 2);  // a last block that is empty
  const auto add = [&](std::uint32_t number) {
    ending.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  const auto checksum = static_cast<std::uint32_t>(stream_->adler);
  add(compression_ == Compression::gzip ? checksum : __builtin_bswap32(checksum));
  if (compression_ == Compression::gzip) add(static_cast<std::uint32_t>(stream_->total_in));
  return ending;
}

Status Compressor::finish() {
  if (!stream_ || std::exchange(is_finished_, true)) return {};
  return deflate_to_sink({}, Z_FINISH);
}

Status Compressor::deflate_to_sink(Bytes bytes, int flush) {
  constexpr std::size_t most_at_once = std::size_t{1} << 30;  // zlib counts in 32 bits
  z_stream& stream = *stream_;
  do {
    const std::size_t in_size = std::min(bytes.size(), most_at_once);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(bytes.data()));
    stream.avail_in = static_cast<uInt>(in_size);
    stream.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream.avail_out = static_cast<uInt>(output_.size());
    if (const int status = deflate(&stream, flush); status == Z_STREAM_ERROR) {
      return fail(ErrorCode::io, 0, "zlib failed: ", zError(status));
    }
    bytes = bytes.subspan(in_size - stream.avail_in);
    TW_TRY(sink_(bytes_of(output_).first(output_.size() - stream.avail_out)));
  } while (!bytes.empty() || stream.avail_out == 0);
  return {};
}

Status Compressor::write_snappy_blocks(Bytes bytes) {
  // Even a block that does not shrink must fit in the buffers of TensorFlow's reader.
  constexpr std::size_t block_size = usual_snappy_block_size / 2;
  output_.resize(snappy_length_size + snappy::MaxCompressedLength(block_size));
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), block_size);
    std::size_t stored_size = 0;
    snappy::RawCompress(reinterpret_cast<const char*>(bytes.data()), size,
                        output_.data() + snappy_length_size, &stored_size);
    const std::uint32_t big_endian = __builtin_bswap32(static_cast<std::uint32_t>(stored_size));
    std::memcpy(output_.data(), &big_endian, sizeof big_endian);
    TW_TRY(sink_(bytes_of(output_).first(snappy_length_size + stored_size)));
    bytes = bytes.subspan(size);
  }
  return {};
}

}  // namespace tensorwire::detail::formats
