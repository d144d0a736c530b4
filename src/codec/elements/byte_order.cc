#include "codec/elements/byte_order.h"

#include <cstdint>
#include <cstring>

namespace tensorwire::detail::codec {
namespace {

template <class Word, class Change>
void change_words(const std::byte* in, std::size_t count, std::byte* out, Change change) {
  for (std::size_t i = 0; i < count; ++i) {
    Word word;
    std::memcpy(&word, in + i * sizeof word, sizeof word);
    word = change(word);
    std::memcpy(out + i * sizeof word, &word, sizeof word);
  }
}

}  // namespace

void swap_byte_order(std::size_t word_size, const std::byte* in, std::size_t size, std::byte* out) {
  using std::uint16_t, std::uint32_t, std::uint64_t;
  const std::size_t count = size / word_size;
  switch (word_size) {
    case 2:
      return change_words<uint16_t>(in, count, out, [](auto w) { return __builtin_bswap16(w); });
    case 4:
      return change_words<uint32_t>(in, count, out, [](auto w) { return __builtin_bswap32(w); });
    case 8:
      return change_words<uint64_t>(in, count, out, [](auto w) { return __builtin_bswap64(w); });
    default: return change_words<std::byte>(in, count, out, [](auto w) { return w; });
  }
}

void undo_zigzag(std::size_t word_size, const std::byte* in, std::size_t count, std::byte* out) {
  const auto undo = [](auto word) { return word >> 1 ^ (0 - (word & 1)); };
  if (word_size == 4) return change_words<std::uint32_t>(in, count, out, undo);
  change_words<std::uint64_t>(in, count, out, undo);
}

}  // namespace tensorwire::detail::codec
