#pragma once

#include <cstddef>
#include <string>

#include "core/status.h"
#include "tensorwire/input.h"

namespace tensorwire::detail {

/// What the start of a .npy file says about the array after it.
struct NpyHeader {
  DType dtype = DType::float32;
  Shape shape;
  std::size_t item_size = 0;  // of one element in the file; strings are padded to it with NULs
  bool unicode = false;       // strings of 4-byte code points
  bool big_endian = false;
  bool fortran_order = false;  // false where both orders are the same
  std::size_t data_offset = 0;
  std::size_t data_size = 0;
};

/// The most that comes before the values: version 1's own limit. Only structured arrays need more.
inline constexpr std::size_t max_npy_header_size = 10 + 0xffff;

/// How many elements are converted at a time, so that no tensor-sized temporary is needed.
inline constexpr std::size_t npy_block_elements = 16384;

bool starts_as_npy(Bytes head);

/// `head` is the start of the file: all of it, or at least max_npy_header_size bytes.
Result<NpyHeader> parse_npy_header(Bytes head);

/// The header of a little-endian array in C order, padded to a multiple of 64 bytes.
Result<std::string> format_npy_header(DType dtype, const Shape& shape, std::size_t item_size);

}  // namespace tensorwire::detail
