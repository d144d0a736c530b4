#include "formats/npy/listing.h"

#include "formats/npy/format.h"
#include "formats/npy/reader.h"
#include "formats/tensors/array_tensor.h"
#include "formats/zip/zip.h"
#include "message/path.h"

namespace tensorwire::detail::formats {
namespace {

TensorPointer npy_strings(const NpyHeader& header, const Content& file,
                          const std::shared_ptr<const ExpectedChecksum>& checksum) {
  const auto make = [=](bool /*verify*/) -> Result<Tensor> {
    if (checksum != nullptr) TW_TRY(checksum->verify_once(*file));
    return read_npy_strings(header, *file);
  };
  // Strings of length 0 take no room in the file, however many they are.
  const std::size_t implied = header.item_size == 0 ? header.shape.element_count() : 0;
  return std::make_shared<MadeTensor>(DType::string, header.shape,
                                      MadeTensor::Size{header.data_size, implied}, make);
}

}  // namespace

Item npy_item(const Content& file, std::optional<std::uint32_t> zip_crc,
              const DecodeOptions& options) {
  const auto header = read_npy_header(*file, options.convert_to);
  if (!header) return Item::bad(header.error());
  Item item{npy_info(*header, file->size(), std::nullopt)};
  if (Status whole = check_npy_size(*header, *file, options.lenient); !whole) {
    item.set(std::move(whole).error());
    return item;
  }
  const auto checksum = zip_crc ? expected_zip_checksum(*zip_crc, *file) : nullptr;
  item.tensor = header->dtype == DType::string
                    ? npy_strings(*header, file, checksum)
                    : std::make_shared<ArrayTensor>(npy_array(*header, *file), file, checksum);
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
