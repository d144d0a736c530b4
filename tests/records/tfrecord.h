#pragma once

#include <snappy.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "support/wire.h"
#include "tensorwire/records.h"

// TFRecord files made and read with nothing of the library's.
namespace tensorwire::test {

inline std::string masked_checksum(std::string_view bytes) {
  static const auto table = [] {
    std::vector<std::uint32_t> remainders(256);
    for (std::uint32_t i = 0; i < 256; ++i) {
      remainders[i] = i;
      for (int bit = 0; bit < 8; ++bit) {
        remainders[i] = remainders[i] >> 1 ^ (remainders[i] & 1) * 0x82f63b78;
      }
    }
    return remainders;
  }();
  std::uint32_t crc = UINT32_MAX;
  for (const char byte : bytes)
    crc = crc >> 8 ^ table[(crc ^ static_cast<std::uint8_t>(byte)) & 0xff];
  return raw<std::uint32_t>({std::rotr(~crc, 15) + 0xa282ead8});
}

inline std::string record_header(std::uint64_t length) {
  const std::string bytes = raw<std::uint64_t>({length});
  return bytes + masked_checksum(bytes);
}

inline std::string framed(const std::vector<std::string>& records) {
  std::string file;
  for (const std::string& data : records) {
    file += record_header(data.size()) + data + masked_checksum(data);
  }
  return file;
}

inline std::string snappy_block(std::string_view plain) {
  std::string block;
  snappy::Compress(plain.data(), plain.size(), &block);
  return raw<std::uint32_t>({__builtin_bswap32(static_cast<std::uint32_t>(block.size()))}) + block;
}

inline std::string compressed(std::string plain, Compression compression) {
  if (compression == Compression::none) return plain;
  if (compression == Compression::snappy) return snappy_block(plain);
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, compression == Compression::gzip ? 31 : 15, 8, 0);
  std::string file(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(file.data());
  stream.avail_out = static_cast<uInt>(file.size());
  deflate(&stream, Z_FINISH);
  file.resize(stream.total_out);
  deflateEnd(&stream);
  return file;
}

inline std::string text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline constexpr std::array compressions = {Compression::none, Compression::gzip, Compression::zlib,
                                            Compression::snappy};

// Of sizes on both sides of every buffer's.
inline std::vector<std::string> mixed_records(std::size_t count, unsigned widest_bits) {
  std::mt19937_64 random(count);
  std::vector<std::string> records(count);
  for (std::string& record : records) {
    record.resize(random() % (std::size_t{1} << random() % (widest_bits + 1)));
    for (std::size_t i = 0; i < record.size(); i += 1 + i / 64)
      record[i] = static_cast<char>(random());
  }
  return records;
}

inline void write_records(const std::filesystem::path& path,
                          const std::vector<std::string>& records,
                          Compression compression = Compression::none) {
  RecordWriter writer = RecordWriter::create(path, {compression}).value();
  for (const std::string& record : records) writer.write(record).value();
  writer.close().value();
}

/// All that a reader gives.
struct Reading {
  std::vector<std::string> records;
  std::optional<Error> error;
};

/// One by one, or with a `batch_size`, by batches.
inline Reading read_all(RecordReader& reader, std::size_t batch_size = 0) {
  Reading reading;
  for (std::size_t before = SIZE_MAX; before != reading.records.size();) {
    before = reading.records.size();
    if (batch_size == 0) {
      const auto record = reader.next();
      if (!record) reading.error = record.error();
      if (record && *record) reading.records.push_back(text_of(**record));
    } else if (const auto batch = reader.next_batch(batch_size)) {
      for (const Bytes record : *batch) reading.records.push_back(text_of(record));
    } else {
      reading.error = batch.error();
    }
  }
  return reading;
}

inline Reading read_all(const std::filesystem::path& path, std::size_t batch_size = 0) {
  RecordReader reader = RecordReader::open(path).value();
  return read_all(reader, batch_size);
}

}  // namespace tensorwire::test
