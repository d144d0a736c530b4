#include "codec/elements/sub_byte.h"

#include <cstdint>
#include <cstring>

#include "core/dtype_traits.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

struct BitField {
  explicit BitField(DType dtype)
      : mask(static_cast<std::uint8_t>((1U << traits(dtype).bits) - 1)),
        sign(static_cast<std::uint8_t>(traits(dtype).family == Family::signed_integer ? mask / 2 + 1
                                                                                      : 0)) {}

  // Flipping the sign bit and subtracting it extends it: 0xf -> 0x7 -> 0xff, 0x7 -> 0xf -> 0x07.
  std::byte widen(std::byte bits) const {
    return static_cast<std::byte>(((static_cast<std::uint8_t>(bits) & mask) ^ sign) - sign);
  }

  std::uint8_t mask;
  std::uint8_t sign;
};

// The fixed trip count of the inner loops lets the compiler vectorise the outer ones.
template <std::size_t PerByte>
void unpack_bytes(BitField field, const std::byte* __restrict in, std::size_t count,
                  std::byte* __restrict out) {
  constexpr std::size_t bits = 8 / PerByte;
  const std::size_t whole = count / PerByte;
  for (std::size_t i = 0; i < whole; ++i) {
    for (std::size_t k = 0; k < PerByte; ++k) out[i * PerByte + k] = field.widen(in[i] >> k * bits);
  }
  for (std::size_t k = 0; k < count % PerByte; ++k) {
    out[whole * PerByte + k] = field.widen(in[whole] >> k * bits);
  }
}

template <std::size_t PerByte>
void pack_bytes(const std::byte* __restrict in, std::size_t count, std::byte* __restrict out) {
  constexpr std::size_t bits = 8 / PerByte;
  const auto pack = [](const std::byte* elements, std::size_t size) {
    std::byte packed{};
    for (std::size_t k = 0; k < size; ++k) {
      packed |= (elements[k] & std::byte{(1U << bits) - 1}) << k * bits;
    }
    return packed;
  };
  const std::size_t whole = count / PerByte;
  for (std::size_t i = 0; i < whole; ++i) out[i] = pack(in + i * PerByte, PerByte);
  if (count % PerByte != 0) out[whole] = pack(in + whole * PerByte, count % PerByte);
}

template <class T>
void nonzero_to_bools(const std::byte* __restrict in, std::size_t count,
                      std::byte* __restrict out) {
  for (std::size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, in + i * sizeof(T), sizeof(T));
    out[i] = static_cast<std::byte>(value != 0);
  }
}

}  // namespace

void unpack_elements(DType dtype, std::size_t per_byte, const std::byte* in, std::size_t count,
                     std::byte* out) {
  const auto unpack = per_byte == 1   ? unpack_bytes<1>
                      : per_byte == 2 ? unpack_bytes<2>
                                      : unpack_bytes<4>;
  unpack(BitField(dtype), in, count, out);
}

void pack_elements(DType dtype, const std::byte* in, std::size_t count, std::byte* out) {
  (traits(dtype).bits == 4 ? pack_bytes<2> : pack_bytes<4>)(in, count, out);
}

std::size_t find_bad_element(DType dtype, const std::byte* in, std::size_t count) {
  if (dtype == DType::boolean) return simd::active().find_bad_bool(in, count);
  const BitField field(dtype);
  std::byte differences{};
  for (std::size_t i = 0; i < count; ++i) differences |= in[i] ^ field.widen(in[i]);
  if (differences == std::byte{}) return count;
  std::size_t i = 0;
  while (i < count && in[i] == field.widen(in[i])) ++i;
  return i;
}

Status check_sub_byte_elements(DType dtype, Bytes elements, std::size_t first_index) {
  if (!traits(dtype).is_sub_byte()) return {};
  const std::size_t bad = find_bad_element(dtype, elements.data(), elements.size());
  if (bad == elements.size()) return {};
  return fail(ErrorCode::invalid_tensor, 0, "expected elements of ", dtype, ", found the byte ",
              static_cast<int>(elements[bad]), " at element ", first_index + bad);
}

void integers_to_bools(std::size_t width, const std::byte* in, std::size_t count, std::byte* out) {
  (width == 1 ? nonzero_to_bools<std::uint8_t> : nonzero_to_bools<std::uint32_t>)(in, count, out);
}

}  // namespace tensorwire::detail::codec
