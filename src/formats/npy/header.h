#pragma once

#include <cstddef>
#include <string>

#include "core/status.h"
#include "tensorwire/types/input.h"

namespace tensorwire::detail::formats {

/// What the start of a .npy file says about the array after it.
struct NpyHeader {
  DType dtype = DType::float32;
  Shape shape;
  std::size_t item_size = 0;  // of one element in the file; strings are padded to it with NULs
  bool unicode = false;       // strings of 4-byte code points
  /// Items of raw bytes, as NumPy saves bfloat16. `dtype` is then the unsigned integer of their
  /// size.
  bool is_untyped = false;
  bool big_endian = false;
  bool fortran_order = false;      // false where both orders are the same
  bool ends_in_line_feed = false;  // as the header does, unless line ends were rewritten
  std::size_t data_offset = 0;
  std::size_t data_size = 0;
};

/// The most that comes before the values: version 1's own limit. Only structured arrays need more.
inline constexpr std::size_t max_npy_header_size = 10 + 0xffff;

/// The most of line ends that may follow the values.
inline constexpr std::size_t max_npy_trailer_size = 4;

bool starts_as_npy(Bytes head);

/// Whether untyped items of this size may be read as `dtype`.
bool can_name_untyped(std::size_t item_size, DType dtype);

/// The error for untyped items whose dtype has not been named.
Error untyped_items(std::size_t item_size);

/// The size that the first bytes of a file claim for its header; 0 if they are too few.
std::size_t npy_header_size(Bytes head);

/// `head` is the start of the file: all of it, or all of its header.
Result<NpyHeader> parse_npy_header(Bytes head);

/// The header of a little-endian array in C order, padded to a multiple of 64 bytes.
Result<std::string> format_npy_header(DType dtype, const Shape& shape, std::size_t item_size);

}  // namespace tensorwire::detail::formats
