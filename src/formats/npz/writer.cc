#include <string>

#include "formats/npy/header.h"
#include "formats/npy/writer.h"
#include "formats/npz/format.h"
#include "formats/update/model_output.h"
#include "formats/zip/writer.h"

namespace tensorwire::detail::formats {
namespace {

Status check_npz_entry(const TensorToSave& tensor) {
  if (!is_utf8(tensor.name) || tensor.name.find('\0') != std::string_view::npos ||
      tensor.name.size() > UINT16_MAX - 4) {
    return fail(ErrorCode::unsupported, 0, "in .npz a name is UTF-8 with no NUL, and under 64 KiB");
  }
  TW_TRY(format_npy_header(tensor.target.dtype, tensor.shape, element_size(tensor.target.dtype)));
  return {};
}

Status write_npy_member(ZipWriter& zip, std::string_view name, const TensorToSave& to_save,
                        ZipDescription description, OutputFile& out) {
  return with_fetched(to_save, [&](const TensorView& tensor) -> Status {
    const auto npy = NpyWriter::prepare(tensor, to_save.target);
    TW_TRY(npy);
    // The checksum comes before the values, so they are gone through twice.
    Checksum checksum = zip_checksum();
    TW_TRY(npy->write([&](Bytes bytes) { return checksum.add(bytes), Status(); }));
    description.crc = checksum.value;
    description.size = description.stored_size = npy->size();
    TW_TRY(zip.start_member(name, description));
    return npy->write(out.sink());
  });
}

// The entry that each member is, for those that have to be written anew.
Result<std::map<const ZipDirectory::Member*, std::size_t>> rewritten_members(
    const Update& update, const ZipDirectory& directory) {
  // Of a repeated name, the last counts. A name that ends in .npy is an array for certain.
  std::map<std::string_view, const ZipDirectory::Member*> by_name;
  for (const ZipDirectory::Member& member : directory.members) by_name[member.name] = &member;
  std::map<const ZipDirectory::Member*, std::size_t> rewritten;
  for (std::size_t i = 0; i < update.document.size(); ++i) {
    if (update.is_kept(i, update.converted_dtype(i))) continue;
    const std::string name = update.document.name(i);
    const auto member = by_name.find(by_name.contains(name + ".npy") ? name + ".npy" : name);
    Status checked = member == by_name.end()
                         ? fail(ErrorCode::io, 0, "the file has changed since it was opened")
                         : check_npz_entry(update.to_save(i));
    if (!checked) return update.document.about(i, std::move(checked).error());
    rewritten[member->second] = i;
  }
  return rewritten;
}

}  // namespace

Status NpzFormat::save(const Saving& saving) {
  for (const TensorToSave& tensor : saving.tensors) {
    if (Status checked = check_npz_entry(tensor); !checked) {
      return about_tensor(tensor.name, std::move(checked).error());
    }
  }
  const auto comment =
      saving.metadata.empty() ? Result(std::string()) : metadata_as_json(saving.metadata);
  TW_TRY(comment);
  // Readers look for the directory in the last 64 KiB.
  constexpr std::size_t max_comment_size = 65'000;
  if (comment->size() > max_comment_size) {
    return fail(ErrorCode::limit_exceeded, 0, "a .npz holds at most ", max_comment_size,
                " bytes of metadata, found ", comment->size());
  }
  return saving.write_file([&](OutputFile& out) -> Status {
    ZipWriter zip(out);
    for (const TensorToSave& tensor : saving.tensors)
      TW_TRY(write_npy_member(zip, tensor.name + ".npy", tensor, {}, out));
    return zip.finish(*comment);
  });
}

// Members that stay are copied as they are stored, so a compressed one is never inflated.
Status NpzFormat::update(const Update& update) {
  const auto place = place_of_file(update, extensions);
  TW_TRY(place);
  const auto archive = update.open(update.first_file());
  TW_TRY(archive);
  const auto directory = read_zip_directory(*archive, {});
  if (!directory) return update.document.about_file(directory.error());
  const auto rewritten = rewritten_members(update, *directory);
  TW_TRY(rewritten);

  return ModelOutput(update, *place).finish([&](OutputFile& out) -> Status {
    ZipWriter zip(out);
    for (const auto* members : {&directory->members, &directory->litter}) {
      for (const ZipDirectory::Member& member : *members) {
        ZipDescription description = member.description;
        if (const auto entry = rewritten->find(&member); entry != rewritten->end()) {
          description.method = 0;
          description.flags &= ZipDescription().flags;
          TW_TRY(
              write_npy_member(zip, member.name, update.to_save(entry->second), description, out));
          continue;
        }
        if (!member.offset) return in_context(member.name, member.offset.error());
        TW_TRY(zip.start_member(member.name, description));
        TW_TRY(out.copy(**archive, *member.offset, description.stored_size));
      }
    }
    return zip.finish(directory->comment);
  });
}

}  // namespace tensorwire::detail::formats
