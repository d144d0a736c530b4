#pragma once

#include <cstring>

#include "simd/generic/isa.h"
#include "simd/kernels.h"
#include "simd/scalar/bytes.h"
#include "simd/unaligned.h"

namespace tensorwire::simd::TENSORWIRE_ISA {

/// The bytes from `pointer` to the next multiple of `alignment`, from 1 to `alignment`.
TENSORWIRE_INLINE std::size_t to_next(std::size_t alignment, const std::byte* pointer) {
  return alignment - reinterpret_cast<std::uintptr_t>(pointer) % alignment;
}

// Two moves that overlap in the middle cover any size from one to two times their own.
template <class T>
TENSORWIRE_INLINE void copy_ends(const std::byte* in, std::size_t size, std::byte* out) {
  store(out, load<T>(in));
  store(out + size - sizeof(T), load<T>(in + size - sizeof(T)));
}

TENSORWIRE_INLINE void copy_line(const std::byte* in, std::byte* out) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < line_size; i += batch_size) store_batch(out + i, load_batch(in + i));
}

/// At most line_size bytes.
TENSORWIRE_INLINE void copy_short(const std::byte* in, std::size_t size, std::byte* out) {
  if (size >= 2 * lane_size) {
    copy_ends<Lane>(in, 2 * lane_size, out);
    copy_ends<Lane>(in + size - 2 * lane_size, 2 * lane_size, out + size - 2 * lane_size);
  } else if (size >= lane_size) {
    copy_ends<Lane>(in, size, out);
  } else if (size >= 8) {
    copy_ends<std::uint64_t>(in, size, out);
  } else if (size >= 4) {
    copy_ends<std::uint32_t>(in, size, out);
  } else if (size != 0) {
    out[size / 2] = in[size / 2];
    copy_ends<std::byte>(in, size, out);
  }
}

/// More than line_size bytes. All but the first and last stores are aligned.
template <bool Prefetches>
TENSORWIRE_INLINE void copy_lines(const std::byte* in, std::size_t size, std::byte* out) {
  copy_line(in, out);
  const std::size_t last = size - line_size;
  for (std::size_t i = to_next(line_size, out); i < last; i += line_size) {
    if constexpr (Prefetches) {
      prefetch_stream<line_size>(in + i);
      prefetch_stream<line_size>(out + i);
    }
    copy_line(in + i, out + i);
  }
  copy_line(in + last, out + last);
}

[[gnu::noinline]] inline void copy(const std::byte* in, std::size_t size, std::byte* out) {
  constexpr std::size_t page = 4096;
  constexpr std::size_t past_second_level_cache = std::size_t{2} << 20;
  if (size <= line_size) {
    copy_short(in, size, out);
  } else if (size >= past_second_level_cache) {
    copy_lines<true>(in, size, out);
  } else if (size >= page && library_copy_is_best()) {
    std::memcpy(out, in, size);
  } else {
    copy_lines<false>(in, size, out);
  }
}

inline void stream_copy(const std::byte* in, std::size_t size, std::byte* out) {
  if (size < 4 * line_size) {
    copy(in, size, out);
    return;
  }
  if (!streaming_pays()) {
    copy_lines<true>(in, size, out);
    return;
  }
  if (size >= stream_threshold && library_stream_is_best()) {
    std::memcpy(out, in, size);  // It is large enough for the library to stream it too.
    return;
  }
  std::size_t done = to_next(line_size, out) % line_size;
  copy_short(in, done, out);
  for (; size - done >= line_size; done += line_size) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < line_size; i += batch_size) {
      stream_batch(out + done + i, load_batch(in + done + i));
    }
  }
  copy_short(in + done, size - done, out + done);
  finish_streaming();
}

inline void fill(const std::byte* element, std::size_t element_size, std::byte* out,
                 std::size_t count) {
  const std::size_t size = element_size * count;
  if (size < batch_size) {
    for (std::size_t i = 0; i < size; i += element_size) copy_short(element, element_size, out + i);
    return;
  }
  // A lane holds whole elements, so the pattern can be entered at any byte and still repeat.
  std::byte pattern[2 * lane_size];
  for (std::size_t i = 0; i < sizeof pattern; ++i) pattern[i] = element[i & (element_size - 1)];
  const std::size_t head = to_next(batch_size, out);
  const U8 from_start = load_every_lane(pattern);
  const U8 from_head = load_every_lane(pattern + head % lane_size);
  const std::size_t last = size - batch_size;
  store_batch(out, from_start);
#pragma GCC unroll 4
  for (std::size_t i = head; i < last; i += batch_size) store_batch(out + i, from_head);
  store_batch(out + last, from_start);
}

inline std::size_t find_bad_bool(const std::byte* in, std::size_t size) {
  const U8 above_one(0xfe);
  std::size_t done = 0;
  for (; size - done >= 4 * batch_size; done += 4 * batch_size) {
    const std::byte* at = in + done;
    const U8 any = load_batch(at) | load_batch(at + batch_size) | load_batch(at + 2 * batch_size) |
                   load_batch(at + 3 * batch_size);
    if (!no_common_bits(any, above_one)) break;
  }
  while (size - done >= batch_size && no_common_bits(load_batch(in + done), above_one)) {
    done += batch_size;
  }
  return done + scalar::find_bad_bool(in + done, size - done);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
