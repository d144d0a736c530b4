#include "tensorwire/convert.h"

#include <algorithm>
#include <array>
#include <bit>

#include "codec/elements/cast.h"
#include "codec/elements/gather.h"
#include "codec/elements/kernel_choice.h"
#include "core/tensor_access.h"

namespace tensorwire {

using namespace detail::codec;

namespace {

template <class To, class From>
To convert_one(From value) noexcept {
  const auto in = std::bit_cast<std::array<std::byte, sizeof(From)>>(value);
  std::array<std::byte, sizeof(To)> out{};
  simd::active().to_floats[number_format(dtype_of<From>)][number_format(dtype_of<To>)](in.data(), 1,
                                                                                       out.data());
  return std::bit_cast<To>(out);
}

}  // namespace

float16::float16(float value) noexcept : bits(convert_one<float16>(value).bits) {}
float16::operator float() const noexcept { return convert_one<float>(*this); }

bfloat16::bfloat16(float value) noexcept : bits(convert_one<bfloat16>(value).bits) {}
bfloat16::operator float() const noexcept { return convert_one<float>(*this); }

Result<Tensor> convert(TensorView tensor, DType dtype, OutOfRange out_of_range) {
  if (dtype == tensor.dtype()) return to_tensor(std::move(tensor));
  auto result = guarded([&]() -> Result<Tensor> {
    TW_TRY(Cast::check(tensor.dtype(), dtype));
    auto converted = TensorAccess::uninitialised(dtype, tensor.shape());
    TW_TRY(converted);
    TW_TRY(Cast(tensor.dtype(), {dtype, out_of_range})
               .apply(tensor.bytes().data(), tensor.shape().element_count(),
                      converted->bytes().data(), 0));
    return converted;
  });
  if (result) return result;
  return tensor.blame(std::move(result).error());
}

Result<Tensor> detail::convert_strided(const StridedView& view, DType dtype,
                                       OutOfRange out_of_range) {
  return guarded([&]() -> Result<Tensor> {
    TW_TRY(Cast::check(view.dtype, dtype));
    auto converted = TensorAccess::uninitialised(dtype, view.shape);
    TW_TRY(converted);
    Cast cast(view.dtype, {dtype, out_of_range});
    const std::size_t count = view.shape.element_count();
    std::byte* const out = converted->bytes().data();
    Gather gather(view);
    TW_TRY(cast.look_ahead(
        count, [&](std::size_t first, std::size_t size) { return gather.run(first, size); }));
    if (!cast.can_fail()) {
      gather.copy(0, count, cast, out);
      return converted;
    }
    // In order, so that the error names the first element that does not fit.
    for (std::size_t first = 0; first < count; first += Gather::longest_run) {
      const std::size_t some = std::min(Gather::longest_run, count - first);
      TW_TRY(cast.apply(gather.run(first, some), some, out + first * traits(dtype).size, first));
    }
    return converted;
  });
}

}  // namespace tensorwire
