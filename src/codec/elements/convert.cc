#include "tensorwire/convert.h"

#include <array>
#include <bit>

#include "codec/elements/cast.h"
#include "core/tensor_access.h"

namespace tensorwire {
namespace {

template <class To, class From>
To convert_one(From value) noexcept {
  const auto in = std::bit_cast<std::array<std::byte, sizeof(From)>>(value);
  std::array<std::byte, sizeof(To)> out{};
  // Conversions among floats cannot fail.
  static_cast<void>(detail::Cast(dtype_of<From>, dtype_of<To>).apply(in.data(), 1, out.data(), 0));
  return std::bit_cast<To>(out);
}

}  // namespace

float16::float16(float value) noexcept : bits(convert_one<float16>(value).bits) {}
float16::operator float() const noexcept { return convert_one<float>(*this); }

bfloat16::bfloat16(float value) noexcept : bits(convert_one<bfloat16>(value).bits) {}
bfloat16::operator float() const noexcept { return convert_one<float>(*this); }

Result<Tensor> convert(TensorView tensor, DType dtype) {
  if (dtype == tensor.dtype()) return to_tensor(std::move(tensor));
  return detail::guarded([&]() -> Result<Tensor> {
    TW_TRY(detail::Cast::check(tensor.dtype(), dtype));
    auto converted = detail::TensorAccess::uninitialised(dtype, tensor.shape());
    TW_TRY(converted);
    TW_TRY(detail::Cast(tensor.dtype(), dtype)
               .apply(tensor.bytes().data(), tensor.shape().element_count(),
                      converted->bytes().data(), 0));
    return converted;
  });
}

}  // namespace tensorwire
