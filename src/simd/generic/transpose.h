#pragma once

#include <cstdlib>
#include <type_traits>

#include "simd/generic/bytes.h"
#include "simd/generic/isa.h"
#include "simd/scalar/transpose.h"

namespace tensorwire::simd::TENSORWIRE_ISA {

using scalar::row_at;

template <std::size_t Size>
using BatchOfSize =
    std::conditional_t<Size == 1, U8,
                       std::conditional_t<Size == 2, U16, std::conditional_t<Size == 4, U32, U64>>>;

/// The unit of work is a lane wide in the input, and a batch wide in the output.
template <std::size_t Size>
inline constexpr std::size_t unit_columns = lane_size / Size;
template <std::size_t Size>
inline constexpr std::size_t unit_rows = batch_size / Size;

// Each lane holds a square. Interleaving its upper rows with its lower ones, once for each bit of a
// row's number, transposes it:
//
//   a0 a1 a2 a3      a0 c0 a1 c1      a0 b0 c0 d0
//   b0 b1 b2 b3  ->  a2 c2 a3 c3  ->  a1 b1 c1 d1
//   c0 c1 c2 c3      b0 d0 b1 d1      a2 b2 c2 d2
//   d0 d1 d2 d3      b2 d2 b3 d3      a3 b3 c3 d3
template <class B, std::size_t Side>
TENSORWIRE_INLINE void transpose_squares(B (&rows)[Side]) {
#pragma GCC unroll 4
  for (std::size_t round = 1; round < Side; round *= 2) {
    B mixed[Side];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Side / 2; ++i) {
      mixed[2 * i] = interleave_low(rows[i], rows[i + Side / 2]);
      mixed[2 * i + 1] = interleave_high(rows[i], rows[i + Side / 2]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Side; ++i) rows[i] = mixed[i];
  }
}

/// Reads a whole unit, and writes its first `columns`.
template <std::size_t Size>
TENSORWIRE_INLINE void transpose_unit(const std::byte* in, std::ptrdiff_t in_stride, std::byte* out,
                                      std::ptrdiff_t out_stride,
                                      std::size_t columns = unit_columns<Size>) {
  using B = BatchOfSize<Size>;
  constexpr std::size_t side = unit_columns<Size>;
  B rows[side];
#pragma GCC unroll 16
  for (std::size_t i = 0; i < side; ++i) {
    rows[i] = as<B>(
        load_lanes(row_at(in, in_stride, i), row_at(in, in_stride, i + unit_rows<Size> - side)));
  }
  transpose_squares(rows);
#pragma GCC unroll 16
  for (std::size_t i = 0; i < side; ++i) {
    if (i < columns) store_batch(row_at(out, out_stride, i), rows[i]);
  }
}

/// For rows that are shorter than a lane and touch, such as points or pixels. Each load takes in
/// some of the next rows too, so the last are left to the scalar code.
template <std::size_t Size>
[[gnu::noinline]] void transpose_few_columns(const std::byte* in, std::size_t rows,
                                             std::size_t columns, std::byte* out,
                                             std::ptrdiff_t out_stride) {
  const auto in_stride = static_cast<std::ptrdiff_t>(columns * Size);
  std::size_t row = 0;
  for (; row + unit_rows<Size> + unit_columns<Size> <= rows; row += unit_rows<Size>) {
    transpose_unit<Size>(row_at(in, in_stride, row), in_stride, out + row * Size, out_stride,
                         columns);
  }
  scalar::transpose<Size>(row_at(in, in_stride, row), in_stride, rows - row, columns,
                          out + row * Size, out_stride);
}

/// For fewer rows than a unit has: the squares lie side by side, and each lane is stored by itself.
/// With fewer than a square has, the rows of `out` must touch: each covers the junk of the last.
template <std::size_t Size>
[[gnu::noinline]] void transpose_few_rows(const std::byte* in, std::ptrdiff_t in_stride,
                                          std::size_t rows, std::size_t columns, std::byte* out,
                                          std::ptrdiff_t out_stride) {
  using B = BatchOfSize<Size>;
  constexpr std::size_t side = unit_columns<Size>;
  std::size_t column = 0;
  const auto move_squares = [&](std::size_t first_row) {
    B squares[side];
#pragma GCC unroll 16
    for (std::size_t i = 0; i < side; ++i) {
      squares[i] =
          load_batch<B>(row_at(in, in_stride, smaller(first_row + i, rows - 1)) + column * Size);
    }
    transpose_squares(squares);
    std::byte* to = row_at(out, out_stride, column) + first_row * Size;
#pragma GCC unroll 32
    for (std::size_t i = 0; i < B::size; ++i, to += out_stride) {
      store_lane(to, lane_of(squares[i % side], i / side));
    }
  };
  for (; column + B::size + side <= columns; column += B::size) {
    move_squares(0);
    if (lane_count > 1 && rows > side) move_squares(rows - side);
  }
  scalar::transpose<Size>(in + column * Size, in_stride, rows, columns - column,
                          row_at(out, out_stride, column), out_stride);
}

/// Shuffles between `Channels` lanes of pixels and one lane of each plane. The shuffle [to][from]
/// takes what lane `from` gives to lane `to`, and zeros for the rest.
template <std::size_t Size, std::size_t Channels, bool ToPlanes>
struct ChannelShuffles {
  consteval ChannelShuffles() {
    for (std::size_t i = 0; i < Channels * Channels * lane_size; ++i) {
      lanes[i / lane_size / Channels][i / lane_size % Channels][i % lane_size] = std::byte{0x80};
    }
    for (std::size_t in_pixels = 0; in_pixels < Channels * lane_size; ++in_pixels) {
      const std::size_t element = in_pixels / Size;
      const std::size_t in_planes =
          element % Channels * lane_size + element / Channels * Size + in_pixels % Size;
      const std::size_t to = ToPlanes ? in_planes : in_pixels;
      const std::size_t from = ToPlanes ? in_pixels : in_planes;
      lanes[to / lane_size][from / lane_size][to % lane_size] =
          static_cast<std::byte>(from % lane_size);
    }
  }

  std::byte lanes[Channels][Channels][lane_size]{};
};

/// Between pixels that touch and planes that lie `plane_stride` apart. A square of small elements
/// would be mostly junk here. There are at least unit_rows pixels.
template <std::size_t Size, std::size_t Channels, bool ToPlanes>
[[gnu::noinline]] void transpose_channels(const std::byte* in, std::size_t pixels, std::byte* out,
                                          std::ptrdiff_t plane_stride) {
  static constexpr ChannelShuffles<Size, Channels, ToPlanes> shuffles;
  for (std::size_t next = 0; next < pixels; next += unit_rows<Size>) {
    const std::size_t at = smaller(next, pixels - unit_rows<Size>) * Size;
    const auto pixel_lane = [&](std::size_t i, std::size_t lane) {
      return at * Channels + (lane * Channels + i) * lane_size;
    };
    U8 sources[Channels];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Channels; ++i) {
      sources[i] = ToPlanes ? load_lanes(in + pixel_lane(i, 0), in + pixel_lane(i, lane_count - 1))
                            : load_batch(row_at(in, plane_stride, i) + at);
    }
#pragma GCC unroll 4
    for (std::size_t to = 0; to < Channels; ++to) {
      U8 made(0);
#pragma GCC unroll 4
      for (std::size_t from = 0; from < Channels; ++from) {
        made = made | shuffle(sources[from], load_every_lane(shuffles.lanes[to][from]));
      }
      if constexpr (ToPlanes) {
        store_batch(row_at(out, plane_stride, to) + at, made);
      } else {
#pragma GCC unroll 2
        for (std::size_t lane = 0; lane < lane_count; ++lane)
          store_lane(out + pixel_lane(to, lane), lane_of(made, lane));
      }
    }
  }
}

template <std::size_t Size>
TENSORWIRE_INLINE void transpose_narrow(const std::byte* in, std::ptrdiff_t in_stride,
                                        std::size_t rows, std::size_t columns, std::byte* out,
                                        std::ptrdiff_t out_stride) {
  const auto touch = [](std::ptrdiff_t stride, std::size_t length) {
    return length > 1 && stride == static_cast<std::ptrdiff_t>(length * Size);
  };
  if constexpr (Size <= 2) {
    if ((columns == 3 || columns == 4) && rows >= unit_rows<Size> && touch(in_stride, columns)) {
      return (columns == 3 ? transpose_channels<Size, 3, true>
                           : transpose_channels<Size, 4, true>)(in, rows, out, out_stride);
    }
    if ((rows == 3 || rows == 4) && columns >= unit_rows<Size> && touch(out_stride, rows)) {
      return (rows == 3 ? transpose_channels<Size, 3, false>
                        : transpose_channels<Size, 4, false>)(in, columns, out, in_stride);
    }
  }
  if (rows >= unit_rows<Size> && touch(in_stride, columns)) {
    transpose_few_columns<Size>(in, rows, columns, out, out_stride);
  } else if (rows < unit_rows<Size> && (rows >= unit_columns<Size> || touch(out_stride, rows))) {
    transpose_few_rows<Size>(in, in_stride, rows, columns, out, out_stride);
  } else {
    scalar::transpose<Size>(in, in_stride, rows, columns, out, out_stride);
  }
}

/// A tile reads and writes several lines of each row, and fits the second-level cache.
template <std::size_t Size>
inline constexpr std::size_t tile_columns = Size <= 2 ? 128 : 64;
template <std::size_t Size>
inline constexpr std::size_t tile_rows = (std::size_t{64} << 10) / (tile_columns<Size> * Size);

TENSORWIRE_INLINE void prefetch_run(const std::byte* row, std::ptrdiff_t ahead, std::size_t size) {
  for (std::size_t i = 0; i < size + line_size; i += line_size) {
    prefetch(row, static_cast<std::size_t>(ahead) + i);
  }
}

/// At least one unit each way. The last units overlap those before them.
template <std::size_t Size>
[[gnu::noinline]] void transpose_tile(const std::byte* in, std::ptrdiff_t in_stride,
                                      std::size_t rows, std::size_t columns, std::byte* out,
                                      std::ptrdiff_t out_stride, bool prefetches) {
  const std::size_t last = columns - unit_columns<Size>;
  for (std::size_t next = 0; next < rows; next += unit_rows<Size>) {
    const std::size_t row = smaller(next, rows - unit_rows<Size>);
    const std::byte* const from = row_at(in, in_stride, row);
    std::byte* const to = out + row * Size;
    for (std::size_t i = 0; prefetches && i < unit_rows<Size>; ++i) {
      prefetch_run(from, static_cast<std::ptrdiff_t>(unit_rows<Size> + i) * in_stride,
                   columns * Size);
    }
    for (std::size_t column = 0;; column = smaller(column + unit_columns<Size>, last)) {
      transpose_unit<Size>(from + column * Size, in_stride, row_at(to, out_stride, column),
                           out_stride);
      if (column == last) break;
    }
  }
}

// Rows that lie a power of two apart share a few sets of the cache, and evict each other's lines
// before those are full. So a large output is made in a tile whose rows are an odd number of lines
// apart, and copied from there a row at a time. One that no cache holds is streamed, which pays
// only in runs of a page or so, and therefore takes a taller tile.
template <std::size_t Size>
void transpose(const std::byte* in, std::ptrdiff_t in_stride, std::size_t rows, std::size_t columns,
               std::byte* out, std::ptrdiff_t out_stride) {
  if (rows < unit_rows<Size> || columns < unit_columns<Size>) {
    transpose_narrow<Size>(in, in_stride, rows, columns, out, out_stride);
    return;
  }
  constexpr std::size_t kib = 1024;
  const std::size_t size = rows * columns * Size;
  const bool streams = size >= stream_threshold && rows >= 4 * tile_rows<Size> && streaming_pays();
  const auto out_step = static_cast<std::size_t>(out_stride < 0 ? -out_stride : out_stride);
  const bool direct = size <= 8 * kib || columns <= 8 || out_step <= 4 * line_size ||
                      (out_step % (8 * line_size) != 0 && columns * out_step <= 256 * kib);
  const bool prefetches = size >= 2048 * kib && columns > tile_columns<Size>;
  const std::size_t most_rows = (streams && !direct ? 4 : 1) * tile_rows<Size>;
  const std::size_t pitch = most_rows * Size + line_size;
  // Too large for a small thread's stack. Without it, the result is the same.
  void* const memory = direct ? nullptr : std::malloc(tile_columns<Size> * pitch + line_size);
  auto* tile = static_cast<std::byte*>(memory);
  if (tile != nullptr) tile += to_next(line_size, tile);

  for (std::size_t next_column = 0; next_column < columns; next_column += tile_columns<Size>) {
    const std::size_t column = smaller(next_column, columns - unit_columns<Size>);
    const std::size_t width = smaller(tile_columns<Size>, columns - column);
    for (std::size_t next_row = 0; next_row < rows; next_row += most_rows) {
      const std::size_t row = smaller(next_row, rows - unit_rows<Size>);
      const std::size_t height = smaller(most_rows, rows - row);
      const std::byte* const from = row_at(in, in_stride, row) + column * Size;
      std::byte* const to = row_at(out, out_stride, column) + row * Size;
      if (tile == nullptr) {
        transpose_tile<Size>(from, in_stride, height, width, to, out_stride, prefetches);
        continue;
      }
      transpose_tile<Size>(from, in_stride, height, width, tile, static_cast<std::ptrdiff_t>(pitch),
                           prefetches);
      for (std::size_t i = 0; i < width; ++i) {
        std::byte* const line = row_at(to, out_stride, i);
        if (prefetches && !streams) prefetch_run(line, 4 * out_stride, height * Size);
        (streams ? stream_copy : copy)(tile + i * pitch, height * Size, line);
      }
    }
  }
  std::free(memory);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
