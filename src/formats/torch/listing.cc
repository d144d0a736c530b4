#include <map>

#include "formats/torch/format.h"
#include "formats/torch/names.h"
#include "formats/zip/zip.h"

namespace tensorwire::detail::formats {
namespace {

using Storages = std::map<std::string, Result<Storage>, std::less<>>;

// A real pickle takes about 30 bytes of memory for each of its own.
Result<Pickle> pickle_in(const ByteSource& source, std::size_t offset, const Document& document) {
  const std::size_t pickle_size = std::min(document.files.total_size(), std::size_t{16} << 20);
  return read_pickle(
      source, offset,
      saturating_add(64 * pickle_size, document.options().decode.limits.max_fill_bytes));
}

Status list_with(Document& document, const Pickle& pickle, const Storages& storages) {
  return list_pickled_tensors(document, pickle, [&](std::string_view key) -> Result<Storage> {
    const auto found = storages.find(key);
    if (found != storages.end()) return found->second;
    return fail(ErrorCode::malformed, 0, "the file lacks its storage \"", printable(key), "\"");
  });
}

// The members are under one folder of any name: data.pkl, byteorder, and data/KEY for each storage.
Status list_zip_form(Document& document, const Content& file) {
  const auto directory = read_zip_directory(file, document.options().decode.limits);
  TW_TRY(directory);
  std::map<std::string_view, const ZipDirectory::Member*> members;
  std::optional<std::string> top;
  for (const ZipDirectory::Member& member : directory->members) {
    members[member.name] = &member;
    if (!member.name.ends_with("/data.pkl")) continue;
    const std::string folder = member.name.substr(0, member.name.rfind('/') + 1);
    if (!top || folder.size() < top->size()) top = folder;
  }
  if (!top) return fail(ErrorCode::unsupported, 0, "it is a zip archive with no data.pkl in it");
  if (members.contains(*top + "constants.pkl")) {
    return fail(
        ErrorCode::unsupported, 0,
        "it is a TorchScript archive; load it with torch.jit.load, and save its state_dict()");
  }

  // PyTorch can be told not to compute checksums, and then writes zeros.
  const auto checksum_of = [](const ZipDirectory::Member& member) {
    return member.crc == 0 ? nullptr : expected_zip_checksum(member.crc, **member.content);
  };
  const auto verified = [&](const ZipDirectory::Member& member) -> Result<Content> {
    const auto checksum = member.content ? checksum_of(member) : nullptr;
    const Status sound = !member.content ? member.content.error()
                         : checksum      ? checksum->verify_once(**member.content)
                                         : Status();
    return sound ? member.content : in_context(member.name, sound.error());
  };

  bool is_big_endian = false;
  if (const auto found = members.find(*top + "byteorder"); found != members.end()) {
    const auto content = verified(*found->second);
    TW_TRY(content);
    const auto order = (*content)->read_string(0, std::min<std::size_t>((*content)->size(), 8));
    TW_TRY(order);
    if (*order != "little" && *order != "big") {
      return fail(ErrorCode::malformed, 0, "expected little or big as the byte order, found \"",
                  printable(*order), "\"");
    }
    is_big_endian = *order == "big";
  }

  Storages storages;
  for (const auto& [name, member] : members) {
    if (!name.starts_with(*top + "data/")) continue;
    const std::string_view key = name.substr(top->size() + 5);
    if (!member->content) {
      storages.emplace(key, member->content.error());
      continue;
    }
    const Content& content = *member->content;
    if (!content->can_seek()) document.files.add_size(content->size());
    storages.emplace(key,
                     Storage{content, 0, content->size(), is_big_endian, checksum_of(*member)});
  }
  const auto content = verified(*members.at(*top + "data.pkl"));
  TW_TRY(content);
  const auto pickle = pickle_in(**content, 0, document);
  TW_TRY(pickle);
  return list_with(document, *pickle, storages);
}

// Five pickles come in a row: a magic number, a version, facts about the system, the object, and
// the keys of the storages. Then each storage follows, after its number of elements.
Status list_older_form(Document& document, const Content& file) {
  std::vector<Pickle> pickles;
  while (pickles.size() < 5) {
    auto pickle = pickle_in(*file, pickles.empty() ? 0 : pickles.back().end, document);
    TW_TRY(pickle);
    pickles.push_back(std::move(*pickle));
  }
  const Pickle& object = pickles[3];
  const Pickle& keys = pickles[4];
  std::map<std::string_view, StorageId> ids;
  for (const PickleValue& value : object.values) {
    if (const auto id = StorageId::of(object, value)) ids.emplace(id->key, *id);
  }

  Storages storages;
  std::size_t offset = keys.end;
  for (const PickleValue::Id key : keys[keys.root].items) {
    const auto id = ids.extract(keys[key].text);
    if (id.empty())
      return fail(ErrorCode::malformed, offset, "it lists a storage that no tensor has");
    const auto dtype = id.mapped().dtype();
    TW_TRY(dtype);
    std::uint64_t count = 0;
    const std::size_t size = saturating_multiply(id.mapped().count, element_size(*dtype));
    if (saturating_add(offset + sizeof count, size) > file->size()) {
      return fail(ErrorCode::malformed, offset, "it is cut short: a storage of ", size,
                  " bytes does not fit the file");
    }
    TW_TRY(file->read(offset, std::as_writable_bytes(std::span(&count, 1))));
    if (count != id.mapped().count) {
      return fail(ErrorCode::malformed, offset, "expected a storage of ", id.mapped().count,
                  " elements, found one of ", count);
    }
    storages.emplace(id.key(), Storage{file, offset + sizeof count, size});
    offset += sizeof count + size;
  }
  if (offset != file->size() && !document.options().decode.lenient) {
    return fail(ErrorCode::lossy, offset,
                "expected the end of the file after the last storage, found more bytes, such as a "
                "second object; ",
                Option::lenient, " ignores them");
  }
  return list_with(document, object, storages);
}

}  // namespace

Result<bool> TorchFormat::list(Document& document, const InputFile& file) {
  TW_TRY((is_older_form(file.ends) ? list_older_form : list_zip_form)(document, file.content));
  return true;
}

}  // namespace tensorwire::detail::formats
