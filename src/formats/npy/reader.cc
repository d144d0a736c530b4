#include "formats/npy/reader.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "codec/elements/cast.h"
#include "codec/elements/sub_byte.h"
#include "core/dtype_traits.h"
#include "core/tensor_access.h"
#include "tensorwire/npy.h"

namespace tensorwire {
namespace detail {
namespace {

// Gives the row-major index of each element in the order of the file.
class FileOrder {
 public:
  explicit FileOrder(const NpyHeader& header) {
    if (!header.fortran_order) return;
    std::size_t stride = header.shape.element_count();
    for (const std::int64_t dim : header.shape) {
      const auto size = static_cast<std::size_t>(dim);
      stride /= size;
      if (size > 1) axes_.push_back({size, stride, 0});
    }
  }

  std::size_t next() {
    if (axes_.empty()) return index_++;
    const std::size_t current = index_;
    for (Axis& axis : axes_) {
      index_ += axis.stride;
      if (++axis.position < axis.size) break;
      index_ -= axis.size * axis.stride;
      axis.position = 0;
    }
    return current;
  }

 private:
  struct Axis {
    std::size_t size;
    std::size_t stride;
    std::size_t position;
  };

  std::vector<Axis> axes_;
  std::size_t index_ = 0;
};

void swap_byte_order(std::span<std::byte> bytes, std::size_t word_size) {
  for (std::size_t at = 0; at < bytes.size(); at += word_size) {
    std::ranges::reverse(bytes.subspan(at, word_size));
  }
}

Status check_npy_bools(const NpyHeader& header, Bytes bools, std::size_t first_index) {
  const std::size_t bad = find_bad_element(DType::boolean, bools.data(), bools.size());
  if (bad == bools.size()) return {};
  return fail(ErrorCode::invalid_tensor, header.data_offset + first_index + bad,
              "expected a bool, 0 or 1, found ", static_cast<int>(bools[bad]), " at element ",
              first_index + bad);
}

// Each step writes straight to the tensor if it is the last, and otherwise to a small block.
Result<Tensor> read_npy_numbers(const NpyHeader& header, const ReadNext& read_next, DType dtype) {
  auto tensor = TensorAccess::uninitialised(dtype, header.shape);
  TW_TRY(tensor);
  std::byte* const out = tensor->bytes().data();
  const std::size_t out_size = element_size(dtype);
  const std::size_t count = header.shape.element_count();

  const Cast cast(header.dtype, dtype);
  const bool in_place = !cast.changes() && !header.fortran_order;
  const std::size_t step = in_place ? count : std::min(count, npy_block_elements);
  std::vector<std::byte> read_block(in_place ? 0 : step * header.item_size);
  std::vector<std::byte> converted_block(header.fortran_order ? step * out_size : 0);
  FileOrder order(header);

  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t elements = std::min(step, count - first);
    const std::span items(in_place ? out : read_block.data(), elements * header.item_size);
    TW_TRY(read_next(items));
    if (header.big_endian) swap_byte_order(items, traits(header.dtype).alignment());
    if (header.dtype == DType::boolean) TW_TRY(check_npy_bools(header, items, first));

    std::byte* values = items.data();
    if (cast.changes()) {
      values = header.fortran_order ? converted_block.data() : out + first * out_size;
      TW_TRY(cast.apply(items.data(), elements, values, first));
    }
    for (std::size_t i = 0; header.fortran_order && i < elements; ++i) {
      std::memcpy(out + order.next() * out_size, values + i * out_size, out_size);
    }
  }
  return tensor;
}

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

Result<Tensor> read_npy_strings(const NpyHeader& header, const ReadNext& read_next) {
  if (header.data_size == 0) return Tensor::allocate(DType::string, header.shape);
  const auto memory = allocate_memory(header.data_size);
  TW_TRY(memory);
  const std::span items(memory->get(), header.data_size);
  TW_TRY(read_next(items));
  if (header.big_endian) swap_byte_order(items, sizeof(char32_t));

  std::vector<std::string_view> strings(header.shape.element_count());
  FileOrder order(header);
  for (std::size_t at = 0; at < items.size(); at += header.item_size) {
    std::string_view text(reinterpret_cast<const char*>(&items[at]), header.item_size);
    if (header.unicode) {
      const auto size = rewrite_as_utf8(items.subspan(at, text.size()), header.data_offset + at);
      TW_TRY(size);
      text = text.substr(0, *size);
    }
    strings[order.next()] = text.substr(0, text.find_last_not_of('\0') + 1);
  }
  return Tensor::from_strings(strings, header.shape);
}

std::size_t npy_decoded_size(const NpyHeader& header, DType dtype) {
  const std::size_t count = header.shape.element_count();
  if (dtype != DType::string) return saturating_multiply(count, element_size(dtype));
  return saturating_add(saturating_multiply(count, sizeof(std::size_t)), header.data_size);
}

// Reads slices from front to back. Unlike the codec's Reader, it has no 2 GiB bound.
class SliceCursor {
 public:
  explicit SliceCursor(std::span<const Bytes> slices) : later_(slices) {}

  void read(std::span<std::byte> out) {
    while (!out.empty()) {
      if (current_.empty()) {
        current_ = later_.front();
        later_ = later_.subspan(1);
      }
      const std::size_t size = std::min(out.size(), current_.size());
      std::ranges::copy(current_.first(size), out.begin());
      current_ = current_.subspan(size);
      out = out.subspan(size);
    }
  }

 private:
  Bytes current_;
  std::span<const Bytes> later_;
};

// Calls `use(header, file_size, cursor)` with the cursor at the first value.
template <class Use>
auto with_npy_header(const Input& file, Use use) {
  return guarded([&]() -> std::invoke_result_t<Use, NpyHeader, std::size_t, SliceCursor&> {
    std::size_t size = 0;
    for (const Bytes slice : file.slices()) size += slice.size();
    std::vector<std::byte> head(std::min(size, max_npy_header_size));
    SliceCursor(file.slices()).read(head);
    const auto header = parse_npy_header(head);
    TW_TRY(header);
    SliceCursor cursor(file.slices());
    cursor.read(std::span(head).first(header->data_offset));
    return use(*header, size, cursor);
  });
}

}  // namespace

Status check_npy_size(const NpyHeader& header, std::size_t file_size,
                      const DecodeOptions& options) {
  const std::size_t found = file_size - header.data_offset;
  if (found < header.data_size) {
    return fail(ErrorCode::malformed, file_size, "expected ",
                header.data_size == SIZE_MAX ? "at least " : "", header.data_size, " bytes for ",
                header.dtype, " of shape ", header.shape, ", found the end of the file after ",
                found);
  }
  if (found > header.data_size && !options.lenient) {
    return fail(ErrorCode::lossy, header.data_offset + header.data_size,
                "expected the end of the file after ", header.dtype, " of shape ", header.shape,
                ", found more bytes, such as a second array; `lenient` ignores them");
  }
  return {};
}

Status check_npy_limits(const NpyHeader& header, const DecodeOptions& options) {
  const DType dtype = options.convert_to.value_or(header.dtype);
  if (dtype != header.dtype) TW_TRY(Cast::check(header.dtype, dtype));
  const std::size_t size = npy_decoded_size(header, dtype);
  const auto over = [&](const char* option, std::size_t limit) {
    return fail(ErrorCode::limit_exceeded, header.data_offset, dtype, " of shape ", header.shape,
                " needs ", size, " bytes, but Limits::", option, " is ", limit);
  };
  const Limits& limits = options.limits;
  if (size > limits.max_decoded_bytes) return over("max_decoded_bytes", limits.max_decoded_bytes);
  // Strings of length 0 take no room in the file, however many they are.
  if (header.item_size == 0 && size > limits.max_fill_bytes) {
    return over("max_fill_bytes", limits.max_fill_bytes);
  }
  return {};
}

Result<Tensor> read_npy(const NpyHeader& header, std::size_t file_size, const ReadNext& read_next,
                        const DecodeOptions& options) {
  TW_TRY(check_npy_size(header, file_size, options));
  TW_TRY(check_npy_limits(header, options));
  if (header.dtype == DType::string) return read_npy_strings(header, read_next);
  return read_npy_numbers(header, read_next, options.convert_to.value_or(header.dtype));
}

}  // namespace detail

Result<TensorInfo> inspect_npy(Input file, const DecodeOptions& options) {
  return detail::with_npy_header(
      file, [&](const detail::NpyHeader& header, std::size_t size, auto&) -> Result<TensorInfo> {
        TW_TRY(check_npy_size(header, size, options));
        const DType wanted = options.convert_to.value_or(header.dtype);
        const bool converts = detail::Cast::exists(header.dtype, wanted);
        TensorInfo info;
        info.dtype = header.dtype;
        info.shape = header.shape;
        info.encoding = Encoding::raw;
        info.wire_size = size;
        info.decoded_size = detail::npy_decoded_size(header, converts ? wanted : header.dtype);
        return info;
      });
}

Result<Tensor> decode_npy(Input file, const DecodeOptions& options) {
  return detail::with_npy_header(
      file, [&](const detail::NpyHeader& header, std::size_t size, detail::SliceCursor& cursor) {
        const auto read_next = [&](std::span<std::byte> out) {
          cursor.read(out);
          return detail::Status();
        };
        return read_npy(header, size, read_next, options);
      });
}

}  // namespace tensorwire
