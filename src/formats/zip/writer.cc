#include "formats/zip/writer.h"

#include <algorithm>

// Zip libraries copy stored members through a buffer, seek back to mend each header, and cannot
// align. The three records that a member needs take less code than working around that.
namespace tensorwire::detail::formats {
namespace {

class ZipRecord {
 public:
  explicit ZipRecord(std::uint32_t signature) { put(signature, 4); }

  /// A number that does not fit becomes all ones, which sends readers to the zip64 records.
  ZipRecord& put(std::uint64_t value, std::size_t width) {
    value = std::min(value, UINT64_MAX >> (64 - 8 * width));
    bytes.append(reinterpret_cast<const char*>(&value), width);
    return *this;
  }

  std::string bytes;
};

constexpr std::uint16_t zip64_version = 45;

struct ZipMember : ZipDescription {
  std::string_view name;
  std::size_t offset;  // of its header

  bool is_large() const {
    return std::max<std::uint64_t>({size, stored_size, offset}) >= UINT32_MAX;
  }
  std::uint64_t in_32_bits(std::size_t value) const { return is_large() ? UINT32_MAX : value; }

  // What a member's own header and the directory both say.
  void put_description(ZipRecord& record) const {
    constexpr std::uint64_t sizes_come_after = 8;
    record.put(is_large() ? zip64_version : 20, 2).put(flags & ~sizes_come_after, 2);
    record.put(method, 2).put(time, 4).put(crc, 4);
    record.put(in_32_bits(stored_size), 4).put(in_32_bits(size), 4).put(name.size(), 2);
  }

  std::string header() const {
    constexpr std::uint16_t padding_extra = 0xd935;
    ZipRecord record(0x04034b50);
    put_description(record);
    const std::size_t extra_size = (is_large() ? 20U : 0U) + 6;
    const std::size_t end = offset + record.bytes.size() + 2 + name.size() + extra_size;
    const std::size_t padding = round_up(end, Tensor::alignment) - end;
    record.put(extra_size + padding, 2).bytes += name;
    if (is_large()) record.put(zip64_extra, 2).put(16, 2).put(size, 8).put(stored_size, 8);
    record.put(padding_extra, 2).put(2 + padding, 2).put(Tensor::alignment, 2);
    return record.bytes.append(padding, '\0');
  }

  std::string directory_entry() const {
    ZipRecord record(0x02014b50);
    put_description(record.put(zip64_version, 1).put(system, 1));
    record.put(is_large() ? 28 : 0, 2).put(0, 6).put(attributes, 4).put(in_32_bits(offset), 4);
    record.bytes += name;
    if (is_large())
      record.put(zip64_extra, 2).put(24, 2).put(size, 8).put(stored_size, 8).put(offset, 8);
    return record.bytes;
  }
};

std::string zip_end(std::size_t count, std::size_t offset, std::size_t size,
                    const std::string& comment) {
  std::string end;
  if (count >= UINT16_MAX || offset + size >= UINT32_MAX) {
    ZipRecord record(0x06064b50);
    record.put(44, 8).put(zip64_version, 2).put(zip64_version, 2).put(0, 8);
    end += record.put(count, 8).put(count, 8).put(size, 8).put(offset, 8).bytes;
    end += ZipRecord(0x07064b50).put(0, 4).put(offset + size, 8).put(1, 4).bytes;
  }
  ZipRecord record(0x06054b50);
  record.put(0, 4).put(count, 2).put(count, 2).put(size, 4).put(offset, 4).put(comment.size(), 2);
  return end + record.bytes + comment;
}

}  // namespace

Status ZipWriter::start_member(std::string_view name, const ZipDescription& description) {
  const ZipMember member{description, name, out_.size()};
  directory_ += member.directory_entry();
  ++count_;
  const std::string header = member.header();
  return out_.write(bytes_of(header));
}

Status ZipWriter::finish(const std::string& comment) {
  directory_ += zip_end(count_, out_.size(), directory_.size(), comment);
  return out_.write(bytes_of(directory_));
}

}  // namespace tensorwire::detail::formats
