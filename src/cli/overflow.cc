#include "cli/overflow.h"

#include <cstring>

#include "cli/print/output.h"
#include "cli/print/statistics.h"

namespace tensorwire::cli {
namespace {

template <class Bits>
std::size_t count_magnitude(Bytes elements, Bits magnitude) {
  constexpr auto all_but_sign = static_cast<Bits>(static_cast<Bits>(-1) >> 1);
  std::size_t count = 0;
  for (std::size_t at = 0; at < elements.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &elements[at], sizeof bits);
    count += (bits & all_but_sign) == magnitude ? 1 : 0;
  }
  return count;
}

// Nothing overflows float64.
std::size_t count_infinities(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::float16: return count_magnitude<std::uint16_t>(tensor.bytes(), 0x7c00);
    case DType::bfloat16: return count_magnitude<std::uint16_t>(tensor.bytes(), 0x7f80);
    case DType::float32: return count_magnitude<std::uint32_t>(tensor.bytes(), 0x7f800000);
    default: return 0;
  }
}

}  // namespace

Result<Tensor> read_converted(const Document& document, std::size_t index, DType dtype) {
  auto tensor = document.read(index, dtype, 1);
  const DType stored = document.info(index).dtype;
  const std::size_t after = tensor && dtype != stored ? count_infinities(*tensor) : 0;
  if (after == 0) return tensor;
  // The limits may have room for the narrower form alone.
  const auto original = document.read(index, stored, 1);
  const std::size_t before = original ? summarise(*original, Infinities::left_out).infinities : 0;
  if (after > before) {
    const std::string name = document.has_name(index) ? document.name(index) : document.path(index);
    tell("warning: " + (name == "." ? "" : escaped(name) + ": ") +
         count_text(after - before, "finite value") + " became infinite as " +
         std::string(to_string(dtype)));
  }
  return tensor;
}

}  // namespace tensorwire::cli
