#include "formats/npy/reader.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "codec/elements/byte_order.h"
#include "codec/elements/cast.h"
#include "core/text.h"
#include "tensorwire/npy.h"

namespace tensorwire {
namespace detail::formats {
namespace {

// Rewrites 4-byte code points as UTF-8, which is never longer, and returns its size.
Result<std::size_t> rewrite_as_utf8(std::span<std::byte> text, std::size_t file_offset) {
  std::size_t size = 0;
  for (std::size_t at = 0; at < text.size(); at += sizeof(char32_t)) {
    std::uint32_t code = 0;
    std::memcpy(&code, &text[at], sizeof code);
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
      return fail(ErrorCode::invalid_tensor, file_offset + at,
                  "expected a Unicode character, found the code ", code);
    }
    constexpr std::uint32_t largest_with_tail[] = {0x7f, 0x7ff, 0xffff};
    constexpr std::uint32_t lead_with_tail[] = {0x00, 0xc0, 0xe0, 0xf0};
    auto tail = std::ranges::lower_bound(largest_with_tail, code) - std::begin(largest_with_tail);
    text[size++] = static_cast<std::byte>(lead_with_tail[tail] | code >> (6 * tail));
    while (tail-- > 0) text[size++] = static_cast<std::byte>(0x80 | (code >> (6 * tail) & 0x3f));
  }
  return size;
}

Result<Tensor> read_npy_strings(const NpyHeader& header, const ByteSource& file) {
  if (header.data_size == 0) return Tensor::allocate(DType::string, header.shape);
  const auto memory = allocate_memory(header.data_size);
  TW_TRY(memory);
  const std::span items(memory->get(), header.data_size);
  TW_TRY(file.read(header.data_offset, items));
  if (header.big_endian) swap_byte_order(sizeof(char32_t), &items[0], items.size(), &items[0]);

  std::vector<std::string_view> strings;
  strings.reserve(header.shape.element_count());
  for (std::size_t at = 0; at < items.size(); at += header.item_size) {
    std::string_view text = as_chars(items.subspan(at, header.item_size));
    if (header.unicode) {
      const auto size = rewrite_as_utf8(items.subspan(at, text.size()), header.data_offset + at);
      TW_TRY(size);
      text = text.substr(0, *size);
    }
    strings.push_back(text.substr(0, text.find_last_not_of('\0') + 1));
  }
  if (!header.fortran_order) return Tensor::from_strings(strings, header.shape);
  ArrayTensor views = ArrayTensor::of_views(strings, header.shape);
  views.make_column_major();
  return strings_from(views);
}

Result<NpyHeader> checked_npy_header(const ByteSource& file, const DecodeOptions& options) {
  auto header = read_npy_header(file, options.convert_to);
  TW_TRY(header);
  if (header->is_untyped) return untyped_items(header->item_size);
  TW_TRY(check_npy_size(*header, file, options.lenient));
  return header;
}

}  // namespace

Result<NpyHeader> read_npy_header(const ByteSource& file, std::optional<DType> named_dtype) {
  constexpr std::size_t usual_size = 256;
  auto head = file.read_string(0, std::min(file.size(), usual_size));
  TW_TRY(head);
  if (const std::size_t size = npy_header_size(bytes_of(*head)); size > usual_size) {
    head = file.read_string(0, std::min({file.size(), size, max_npy_header_size}));
    TW_TRY(head);
  }
  auto header = parse_npy_header(bytes_of(*head));
  if (header && header->is_untyped && named_dtype &&
      can_name_untyped(header->item_size, *named_dtype)) {
    header->dtype = *named_dtype;
    header->is_untyped = false;
  }
  return header;
}

Status check_npy_size(const NpyHeader& header, const ByteSource& file, bool lenient) {
  const std::size_t found = file.size() - header.data_offset;
  if (found < header.data_size) {
    return fail(ErrorCode::malformed, file.size(), "expected ",
                header.data_size == SIZE_MAX ? "at least " : "", header.data_size, " bytes for ",
                header.dtype, " of shape ", header.shape, ", found the end of the file after ",
                found);
  }
  const std::size_t end = header.data_offset + header.data_size;
  if (end == file.size() || lenient) return {};
  if (file.size() - end <= max_npy_trailer_size && header.ends_in_line_feed) {
    const auto trailer = file.read_string(end, file.size() - end);
    TW_TRY(trailer);
    if (trailer->find_first_not_of("\r\n") == std::string::npos) return {};
  }
  return fail(ErrorCode::lossy, end, "expected the end of the file after ", header.dtype,
              " of shape ", header.shape, ", found more bytes, such as a second array; ",
              Option::lenient, " ignores them");
}

TensorInfo npy_info(const NpyHeader& header, std::size_t file_size,
                    std::optional<DType> convert_to) {
  const bool converts = convert_to && Cast::exists(header.dtype, *convert_to);
  TensorInfo info;
  info.dtype = header.dtype;
  info.shape = header.shape;
  info.encoding = Encoding::raw;
  info.wire_size = file_size;
  info.decoded_size = decoded_size(converts ? *convert_to : header.dtype,
                                   header.shape.element_count(), header.data_size);
  return info;
}

TensorPointer npy_tensor(const NpyHeader& header, const Content& file,
                         const std::shared_ptr<const ExpectedChecksum>& checksum) {
  if (header.dtype == DType::string) {
    const auto make = [=](bool /*verify*/) -> Result<Tensor> {
      if (checksum != nullptr) TW_TRY(checksum->verify_once(*file));
      return read_npy_strings(header, *file);
    };
    // Strings of length 0 take no room in the file, however many they are.
    const std::size_t implied = header.item_size == 0 ? header.shape.element_count() : 0;
    return std::make_shared<MadeTensor>(DType::string, header.shape,
                                        MadeTensor::Size{header.data_size, implied}, make);
  }
  // NumPy takes any byte but 0 for true, and Pillow stores 255.
  const Coding coding{
      .dtype = header.dtype, .bools = BoolRule::nonzero, .big_endian = header.big_endian};
  const Whereabouts where{header.data_offset, header.data_offset};
  auto array = std::make_shared<ArrayTensor>(StoredArray{coding, header.shape, nullptr, where},
                                             file, checksum);
  if (header.fortran_order) array->make_column_major();
  return array;
}

Result<TensorPointer> open_npy(const Content& file, const DecodeOptions& options) {
  const auto header = checked_npy_header(*file, options);
  TW_TRY(header);
  return npy_tensor(*header, file);
}

}  // namespace detail::formats

using namespace detail::formats;

Result<TensorInfo> inspect_npy(Input file, const DecodeOptions& options) {
  return guarded([&]() -> Result<TensorInfo> {
    const SliceSource source(file.slices());
    const auto header = checked_npy_header(source, options);
    TW_TRY(header);
    return npy_info(*header, source.size(), options.convert_to);
  });
}

Result<Tensor> decode_npy(Input file, const DecodeOptions& options) {
  return guarded([&]() -> Result<Tensor> {
    const auto tensor = open_npy(std::make_shared<SliceSource>(file.slices()), options);
    TW_TRY(tensor);
    return (*tensor)->read(options);
  });
}

}  // namespace tensorwire
