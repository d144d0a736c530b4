#include <minizip/unzip.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>
#include <unordered_map>

#include "formats/npy/header.h"
#include "formats/npz/member.h"
#include "formats/npz/npz.h"

namespace tensorwire::detail::formats {
namespace {

// The archive as minizip's file. That reads a byte at a time, by turns from the directory and from
// a member's own header, so two pages are kept.
class ZipCursor {
 public:
  explicit ZipCursor(const ByteSource& file) : file_(file) {}

  std::optional<Error> error;  // of the file itself

  // See apply_zip64.
  ZPOS64_T large_offset = UINT32_MAX;
  ZPOS64_T correction = 0;  // to add to what minizip takes for its position

  zlib_filefunc64_def functions() {
    zlib_filefunc64_def table{};
    table.opaque = this;
    table.zopen64_file = [](void* self, const void*, int) { return self; };
    table.zread_file = [](void* self, void*, void* out, uLong size) -> uLong {
      return of(self).read({static_cast<std::byte*>(out), size});
    };
    table.ztell64_file = [](void* self, void*) -> ZPOS64_T { return of(self).position_; };
    table.zseek64_file = [](void* self, void*, ZPOS64_T offset, int origin) -> long {
      ZipCursor& cursor = of(self);
      if (origin == ZLIB_FILEFUNC_SEEK_SET && offset == UINT32_MAX) {
        cursor.correction = cursor.large_offset - UINT32_MAX;
        offset = std::exchange(cursor.large_offset, UINT32_MAX);
      }
      if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += cursor.position_;
      if (origin == ZLIB_FILEFUNC_SEEK_END) offset += cursor.file_.size();
      cursor.position_ = offset;
      return offset <= cursor.file_.size() ? 0 : -1;
    };
    table.zclose_file = [](void*, void*) { return 0; };
    table.zerror_file = [](void*, void*) { return 1; };  // a short read is never a clean end
    return table;
  }

  /// Minizip seeks before each thing that it reads, so this may move the position.
  bool has_text_at(std::size_t offset, std::string_view text) {
    std::string found(text.size(), '\0');
    position_ = offset;
    return read(std::as_writable_bytes(std::span(found))) == found.size() && found == text;
  }

 private:
  struct Page {
    std::size_t start = 0;
    std::size_t size = 0;
    std::array<std::byte, 2048> bytes{};
  };

  static ZipCursor& of(void* self) { return *static_cast<ZipCursor*>(self); }

  std::size_t read(std::span<std::byte> out) {
    std::size_t done = 0;
    while (done < out.size() && position_ < file_.size() && !error) {
      if (position_ - pages_[newest_].start >= pages_[newest_].size) newest_ ^= 1;
      Page& page = pages_[newest_];
      if (position_ - page.start >= page.size) {
        page.start = position_;
        page.size = std::min(page.bytes.size(), file_.size() - position_);
        Status loaded =
            guarded([&] { return file_.read(page.start, {page.bytes.data(), page.size}); });
        if (!loaded) error = std::move(loaded).error();
      }
      const std::size_t count = std::min(out.size() - done, page.start + page.size - position_);
      std::copy_n(&page.bytes[position_ - page.start], count, &out[done]);
      position_ += count;
      done += count;
    }
    return error ? 0 : done;
  }

  const ByteSource& file_;
  std::size_t position_ = 0;
  std::array<Page, 2> pages_;
  std::size_t newest_ = 0;
};

// A size or an offset of all ones stands for one in the member's zip64 field. On 64-bit systems,
// minizip 1.1 takes it as it is, so the sizes are mended here, and the offset when it seeks there.
void apply_zip64(std::string_view extras, unz_file_info64& info, ZipCursor& cursor) {
  const auto take = [](std::string_view& bytes, auto& number) {
    if (bytes.size() < sizeof number) return false;
    std::memcpy(&number, bytes.data(), sizeof number);
    bytes.remove_prefix(sizeof number);
    return true;
  };
  cursor.large_offset = UINT32_MAX;
  cursor.correction = 0;
  for (std::uint16_t id = 0, size = 0; take(extras, id) && take(extras, size);) {
    std::string_view field = extras.substr(0, size);
    extras.remove_prefix(field.size());
    for (ZPOS64_T* number :
         {&info.uncompressed_size, &info.compressed_size, &cursor.large_offset}) {
      if (id == zip64_extra && *number == UINT32_MAX) take(field, *number);
    }
  }
}

Result<std::shared_ptr<const ByteSource>> current_member(
    unzFile zip, ZipCursor& cursor, const unz_file_info64& info, std::string_view name,
    const std::shared_ptr<const ByteSource>& file) {
  if ((info.flag & 1) != 0) return fail(ErrorCode::unsupported, 0, "the member is encrypted");
  if (info.compression_method != 0 && info.compression_method != Z_DEFLATED) {
    return fail(ErrorCode::unsupported, 0, "expected a stored or deflated member, found method ",
                info.compression_method, "; save it again with numpy.savez");
  }
  const auto differs = [] {
    return fail(ErrorCode::malformed, 0, "the member's own header differs from the zip directory");
  };
  if (unzOpenCurrentFile2(zip, nullptr, nullptr, 1) != UNZ_OK) return differs();
  const std::size_t offset = unzGetCurrentFileZStreamPos64(zip) + cursor.correction;
  const auto extra_size = static_cast<std::size_t>(unzGetLocalExtrafield(zip, nullptr, 0));
  unzCloseCurrentFile(zip);
  auto member = open_zip_member(
      file, {offset, info.compressed_size, info.uncompressed_size, info.compression_method != 0});
  TW_TRY(member);
  const std::size_t name_to_data = name.size() + extra_size;
  if (offset < name_to_data || !cursor.has_text_at(offset - name_to_data, name)) return differs();
  return member;
}

// NumPy goes by the content, and hands out any other file as bytes.
bool is_npy_member(const NpzIndex::Member& member) {
  if (!member.content) return false;
  const ByteSource& content = **member.content;
  const auto head = content.read_string(0, std::min<std::size_t>(content.size(), 8));
  return head && starts_as_npy(bytes_of(*head));
}

// What zip tools add: folders, and the Finder's side files.
bool is_zip_litter(std::string_view name) {
  return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
}

std::string_view kind_of_archive(std::string_view member) {
  if (member.ends_with("/data.pkl")) {
    return "a PyTorch file, which holds a pickle; save its tensors with safetensors, or export it "
           "to ONNX";
  }
  if (member.ends_with(".weights.h5")) {
    return "a .keras file, whose weights are HDF5; load it in Keras, and export it as a SavedModel";
  }
  return "";
}

Metadata metadata_in_comment(const std::string& comment) {
  Metadata metadata;
  const nlohmann::json json = nlohmann::json::parse(comment, nullptr, false);
  if (!json.is_object()) return metadata;
  for (const auto& item : json.items()) {
    if (item.value().is_string()) metadata[item.key()] = item.value().get<std::string>();
  }
  return metadata;
}

// minizip takes a directory at offset 0 for none at all.
std::optional<std::string> comment_of_empty_archive(const ByteSource& file) {
  const std::string start = std::string("PK\5\6").append(16, '\0');
  const std::size_t record_size = start.size() + 2;
  if (file.size() < record_size || file.size() > record_size + UINT16_MAX) return std::nullopt;
  const auto content = file.read_string(0, file.size());
  if (!content || !content->starts_with(start)) return std::nullopt;
  return content->substr(record_size);
}

}  // namespace

Result<NpzIndex> read_npz(const std::shared_ptr<const ByteSource>& file, std::size_t max_tensors) {
  if (const auto comment = comment_of_empty_archive(*file))
    return NpzIndex{{}, metadata_in_comment(*comment)};
  ZipCursor cursor(*file);
  zlib_filefunc64_def functions = cursor.functions();
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &functions), unzClose);
  const auto damaged = [&] {
    return cursor.error.value_or(
        fail(ErrorCode::malformed, 0, "it is a zip archive whose directory is cut off or damaged"));
  };
  unz_global_info64 archive{};
  if (!zip || unzGetGlobalInfo64(zip.get(), &archive) != UNZ_OK) return damaged();

  std::string comment(archive.size_comment, '\0');
  if (unzGetGlobalComment(zip.get(), comment.data(), comment.size()) < 0) return damaged();
  NpzIndex index{{}, metadata_in_comment(comment)};
  std::unordered_map<std::string, std::size_t> places;
  std::string_view other_kind;
  std::string buffer(std::size_t{UINT16_MAX} + 1, '\0');
  std::string extras = buffer;
  for (std::size_t i = 0; i < archive.number_entry; ++i) {
    unz_file_info64 info{};
    if ((i == 0 ? unzGoToFirstFile : unzGoToNextFile)(zip.get()) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip.get(), &info, buffer.data(), buffer.size(), extras.data(),
                                extras.size(), nullptr, 0) != UNZ_OK) {
      return damaged();
    }
    std::string_view name(buffer.data(), info.size_filename);
    if (is_zip_litter(name)) continue;
    apply_zip64({extras.data(), info.size_file_extra}, info, cursor);
    NpzIndex::Member member{std::string(name), current_member(zip.get(), cursor, info, name, file),
                            static_cast<std::uint32_t>(info.crc)};
    if (cursor.error) return *cursor.error;
    if (name.ends_with(".npy")) {
      member.name.resize(name.size() - 4);
    } else if (!member.content && member.content.error().code == ErrorCode::malformed) {
      return in_context(name,
                        std::move(member.content).error());  // the name may be what is damaged
    } else if (!is_npy_member(member)) {
      if (!kind_of_archive(name).empty()) other_kind = kind_of_archive(name);
      if (other_kind.empty())
        other_kind = "a zip archive with no NumPy array in it; unzip it first";
      continue;
    }
    // Of a repeated name, the last counts.
    const auto [place, is_new] = places.try_emplace(member.name, index.members.size());
    if (is_new && index.members.size() == max_tensors) return over_max_tensors();
    if (is_new) {
      index.members.push_back(std::move(member));
    } else {
      index.members[place->second] = std::move(member);
    }
  }
  if (!index.members.empty() || other_kind.empty()) return index;
  return fail(ErrorCode::unsupported, 0, "it is ", other_kind);
}

}  // namespace tensorwire::detail::formats
