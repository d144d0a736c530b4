#include <algorithm>
#include <string>

#include "formats/npy/header.h"
#include "formats/npy/writer.h"
#include "formats/npz/format.h"
#include "formats/npz/npz.h"

// Zip libraries copy stored members through a buffer, seek back to mend each header, and cannot
// align. The three records that a stored member needs take less code than working around that.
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

struct ZipMember {
  std::string name;
  std::uint32_t crc;
  std::size_t size;
  std::size_t offset;  // of its header

  bool is_large() const { return size >= UINT32_MAX || offset >= UINT32_MAX; }
  std::uint64_t in_32_bits(std::size_t value) const { return is_large() ? UINT32_MAX : value; }

  // What a member's own header and the directory both say.
  void put_description(ZipRecord& record) const {
    constexpr std::uint16_t utf8_name = 0x800;
    constexpr std::uint16_t first_day_of_1980 = 0x21;
    record.put(is_large() ? zip64_version : 20, 2).put(utf8_name, 2).put(0, 2);
    record.put(0, 2).put(first_day_of_1980, 2).put(crc, 4);
    record.put(in_32_bits(size), 4).put(in_32_bits(size), 4).put(name.size(), 2);
  }

  std::string header() const {
    constexpr std::uint16_t padding_extra = 0xd935;
    ZipRecord record(0x04034b50);
    put_description(record);
    const std::size_t extra_size = (is_large() ? 20U : 0U) + 6;
    const std::size_t end = offset + record.bytes.size() + 2 + name.size() + extra_size;
    const std::size_t padding = round_up(end, Tensor::alignment) - end;
    record.put(extra_size + padding, 2).bytes += name;
    if (is_large()) record.put(zip64_extra, 2).put(16, 2).put(size, 8).put(size, 8);
    record.put(padding_extra, 2).put(2 + padding, 2).put(Tensor::alignment, 2);
    return record.bytes.append(padding, '\0');
  }

  std::string directory_entry() const {
    constexpr std::uint16_t made_on_unix = 0x300 | zip64_version;
    constexpr std::uint32_t plain_file = 0100644U << 16;
    ZipRecord record(0x02014b50);
    put_description(record.put(made_on_unix, 2));
    record.put(is_large() ? 28 : 0, 2).put(0, 6).put(plain_file, 4).put(in_32_bits(offset), 4);
    record.bytes += name;
    if (is_large()) record.put(zip64_extra, 2).put(24, 2).put(size, 8).put(size, 8).put(offset, 8);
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

Status check_npz_entry(const TensorToSave& tensor) {
  if (!is_utf8(tensor.name) || tensor.name.find('\0') != std::string_view::npos ||
      tensor.name.size() > UINT16_MAX - 4) {
    return fail(ErrorCode::unsupported, 0, "in .npz a name is UTF-8 with no NUL, and under 64 KiB");
  }
  TW_TRY(format_npy_header(tensor.target.dtype, tensor.shape, element_size(tensor.target.dtype)));
  return {};
}

}  // namespace

Status NpzFormat::write(std::span<const TensorToSave> tensors, const Metadata& metadata,
                        const Sink& sink) {
  for (const TensorToSave& tensor : tensors) {
    if (Status checked = check_npz_entry(tensor); !checked) {
      return about_tensor(tensor.name, std::move(checked).error());
    }
  }
  const auto comment = metadata.empty() ? Result(std::string()) : metadata_as_json(metadata);
  TW_TRY(comment);
  // Readers look for the directory in the last 64 KiB.
  constexpr std::size_t max_comment_size = 65'000;
  if (comment->size() > max_comment_size) {
    return fail(ErrorCode::limit_exceeded, 0, "a .npz holds at most ", max_comment_size,
                " bytes of metadata, found ", comment->size());
  }

  std::string directory;
  std::size_t offset = 0;
  for (const TensorToSave& to_save : tensors) {
    TW_TRY(with_fetched(to_save, [&](const TensorView& tensor) -> Status {
      const auto npy = NpyWriter::prepare(tensor, to_save.target);
      TW_TRY(npy);
      // The checksum comes before the values, so they are gone through twice.
      Checksum checksum = zip_checksum();
      TW_TRY(npy->write([&](Bytes bytes) { return checksum.add(bytes), Status(); }));
      const ZipMember member{std::string(to_save.name) + ".npy", checksum.value, npy->size(),
                             offset};
      const std::string header = member.header();
      directory += member.directory_entry();
      offset += header.size() + member.size;
      TW_TRY(sink(bytes_of(header)));
      return npy->write(sink);
    }));
  }
  directory += zip_end(tensors.size(), offset, directory.size(), *comment);
  return sink(bytes_of(directory));
}

}  // namespace tensorwire::detail::formats
