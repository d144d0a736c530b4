#include "formats/npy/listing.h"

#include "formats/npy/format.h"
#include "formats/npy/reader.h"
#include "formats/zip/zip.h"
#include "message/path.h"

namespace tensorwire::detail::formats {

Item npy_item(const Content& file, std::optional<std::uint32_t> zip_crc,
              const DecodeOptions& options) {
  const auto header = read_npy_header(*file, options.convert_to);
  if (!header) return Item::bad(header.error());
  Item item{npy_info(*header, file->size(), std::nullopt)};
  if (Status whole = check_npy_size(*header, *file, options.lenient); !whole) {
    item.set(std::move(whole).error());
    return item;
  }
  item.tensor =
      npy_tensor(*header, file, zip_crc ? expected_zip_checksum(*zip_crc, *file) : nullptr);
  item.is_untyped = header->is_untyped;
  if (item.is_untyped) item.fault = std::make_shared<const Error>(untyped_items(header->item_size));
  return item;
}

Result<bool> NpyFormat::list(Document& document, const InputFile& file) {
  document.kind = "NumPy array";
  document.is_tensors_alone = true;
  Item item = npy_item(file.content, std::nullopt, document.options().decode);
  if (item.tensor == nullptr) return *item.fault;
  TW_TRY(document.add(root_path, "", std::move(item)));
  return true;
}

}  // namespace tensorwire::detail::formats
