#include <nlohmann/json.hpp>
#include <unordered_map>

#include "formats/npy/header.h"
#include "formats/npy/listing.h"
#include "formats/npz/format.h"
#include "formats/zip/zip.h"

namespace tensorwire::detail::formats {
namespace {

// NumPy goes by the content, and hands out any other file as bytes.
bool is_npy_member(const ZipDirectory::Member& member) {
  if (member.name.ends_with(".npy")) return true;
  if (!member.content) return false;
  const ByteSource& content = **member.content;
  const auto head = content.read_string(0, std::min<std::size_t>(content.size(), 8));
  return head && starts_as_npy(bytes_of(*head));
}

// Gives whether the comment is metadata and nothing else.
bool read_comment(const std::string& comment, Metadata& metadata) {
  const nlohmann::json json = nlohmann::json::parse(comment, nullptr, false);
  if (!json.is_object()) return comment.empty();
  for (const auto& item : json.items()) {
    if (item.value().is_string()) metadata[item.key()] = item.value().get<std::string>();
  }
  return metadata.size() == json.size();
}

}  // namespace

Result<bool> NpzFormat::list(Document& document, const InputFile& file) {
  const DecodeOptions& options = document.options().decode;
  const auto directory = read_zip_directory(file.content, options.limits);
  TW_TRY(directory);
  for (const ZipDirectory::Member& member : directory->members) {
    if (member.name.ends_with("/data.pkl") && !is_npy_member(directory->members.front()))
      return false;
    if (member.name != "model.weights.h5") continue;
    return fail(ErrorCode::unsupported, 0,
                "it is a .keras file, whose weights are HDF5; load it in Keras, and export it as a "
                "SavedModel");
  }

  document.kind = "NumPy archive";
  document.is_tensors_alone = read_comment(directory->comment, document.metadata);
  std::unordered_map<std::string_view, std::size_t> places;
  for (const ZipDirectory::Member& member : directory->members) {
    if (!is_npy_member(member)) {
      // The name may be what is damaged.
      if (!member.content && member.content.error().code != ErrorCode::unsupported) {
        return in_context(member.name, member.content.error());
      }
      document.is_tensors_alone = false;
      continue;
    }
    std::string_view name = member.name;
    if (name.ends_with(".npy")) name.remove_suffix(4);
    Item item = member.content ? npy_item(*member.content, member.crc, options)
                               : Item::bad(member.content.error());
    // Members cannot overlap, so what they inflate to is all the archive's own.
    if (member.content && !(*member.content)->can_seek())
      document.files.add_size((*member.content)->size());
    // Of a repeated name, the last counts.
    if (const auto [place, is_new] = places.try_emplace(name, document.size()); is_new) {
      TW_TRY(document.add(name, name, std::move(item)));
    } else {
      document[place->second] = std::move(item);
    }
  }
  if (document.size() != 0 || directory->members.empty()) return true;
  return fail(ErrorCode::unsupported, 0,
              "it is a zip archive with no NumPy array in it; unzip it first");
}

}  // namespace tensorwire::detail::formats
