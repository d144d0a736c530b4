#include <immintrin.h>

#include "simd/generic/crc32c.h"
#include "simd/sets.h"
#include "simd/x86/crc_instruction.h"

// The carry-less multiplier and the CRC instruction are separate units, and about as fast as each
// other. So a round of n steps gives each its own pieces:
//
//   | folded in vectors: 64 n bytes | 24 n | 24 n | 24 n, each by the instruction |
namespace tensorwire::simd {
namespace {

using Cpu = x86::CrcInstruction;

constexpr std::size_t vector_step = 64;
constexpr std::size_t stream_step = 24;
constexpr std::size_t whole_step = vector_step + 3 * stream_step;
constexpr std::size_t most_steps = 128;

constexpr CrcShifts<stream_step, 3 * most_steps> past_streams;
constexpr CrcShifts<whole_step, most_steps> past_round;

__m256i load_vector(const std::byte* in) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(in));
}

/// Each lane becomes one that adds the same to the CRC from `Distance` bytes further on.
template <std::size_t Distance, std::uint32_t Polynomial = crc32c_polynomial>
__m256i fold(__m256i lanes) {
  constexpr long long first = crc_power_of_x(8 * Distance + 31, Polynomial);
  constexpr long long second = crc_power_of_x(8 * Distance - 33, Polynomial);
  const __m256i factors = _mm256_setr_epi64x(first, second, first, second);
  return _mm256_clmulepi64_epi128(lanes, factors, 0x00) ^
         _mm256_clmulepi64_epi128(lanes, factors, 0x11);
}

std::uint64_t low_word(__m128i lane) { return static_cast<std::uint64_t>(_mm_cvtsi128_si64(lane)); }

std::uint32_t crc_of_vectors(__m256i first, __m256i second) {
  const __m256i both = fold<32>(first) ^ second;
  const __m128i lane = _mm256_castsi256_si128(fold<16>(both)) ^ _mm256_extracti128_si256(both, 1);
  return Cpu::add(Cpu::add(0, low_word(lane)), low_word(_mm_unpackhi_epi64(lane, lane)));
}

__m128i times(std::uint32_t crc, std::uint32_t factor) {
  return _mm_clmulepi64_si128(_mm_cvtsi64_si128(crc), _mm_cvtsi64_si128(factor), 0x00);
}

// Nothing waits for `crc` until the end, so a round overlaps whatever came before it.
std::uint32_t add_round(std::uint32_t crc, const std::byte* in, std::size_t steps) {
  const std::size_t piece = steps * stream_step;
  const std::byte* const vectors_end = in + steps * vector_step;
  const std::byte* words = vectors_end;
  std::uint32_t streams[3] = {};
  __m256i first = load_vector(in);
  __m256i second = load_vector(in + 32);
  while (true) {
#pragma GCC unroll 9
    for (std::size_t i = 0; i < 9; ++i) {
      streams[i % 3] =
          Cpu::add(streams[i % 3], load<std::uint64_t>(words + i % 3 * piece + i / 3 * 8));
    }
    words += stream_step;
    in += vector_step;
    if (in == vectors_end) break;
    first = fold<vector_step>(first) ^ load_vector(in);
    second = fold<vector_step>(second) ^ load_vector(in + 32);
  }
  const __m128i moved = times(crc, past_round.factors[steps - 1]) ^
                        times(streams[0], past_streams.factors[2 * steps - 1]) ^
                        times(streams[1], past_streams.factors[steps - 1]) ^
                        times(crc_of_vectors(first, second), past_streams.factors[3 * steps - 1]);
  return streams[2] ^ Cpu::add(0, low_word(moved));
}

[[gnu::noinline]] std::uint32_t add_rounds(std::uint32_t crc, const std::byte* in,
                                           std::size_t size) {
  const std::size_t head = size % whole_step;
  crc = crc_in_one_stream<Cpu>(crc, in, head);
  in += head;
  for (std::size_t left = size / whole_step; left != 0;) {
    const std::size_t steps = left < most_steps ? left : most_steps;
    crc = add_round(crc, in, steps);
    in += steps * whole_step;
    left -= steps;
  }
  return crc;
}

}  // namespace

std::uint32_t crc32c_by_folding(std::uint32_t crc, const std::byte* in, std::size_t size) {
  return ~(size < whole_step ? crc_in_one_stream<Cpu>(~crc, in, size) : add_rounds(~crc, in, size));
}

// A CRC is kept inverted, and goes on as if it had been added to the next four bytes.
void shorten_for_crc32(std::uint32_t crc, const std::byte* in, std::size_t size, std::byte* out) {
  constexpr std::size_t vectors = crc32_block / sizeof(__m256i);
  __m256i sums[vectors];
  for (std::size_t i = 0; i < vectors; ++i) sums[i] = load_vector(in + i * sizeof(__m256i));
  sums[0] ^= _mm256_setr_epi64x(~crc, 0, 0, 0);
  for (std::size_t at = crc32_block; at != size; at += crc32_block) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < vectors; ++i) {
      sums[i] =
          fold<crc32_block, crc32_polynomial>(sums[i]) ^ load_vector(in + at + i * sizeof(__m256i));
    }
  }
  for (std::size_t i = 0; i < vectors; ++i)
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out) + i, sums[i]);
}

}  // namespace tensorwire::simd
