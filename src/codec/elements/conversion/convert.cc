#include "tensorwire/convert.h"

#include <array>
#include <bit>

#include "codec/elements/cast.h"
#include "codec/elements/conversion/gather.h"
#include "codec/elements/kernel_choice.h"
#include "codec/elements/sub_byte.h"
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
    TW_TRY(Cast::check(tensor.dtype(), {dtype, out_of_range}));
    auto converted = TensorAccess::uninitialised(dtype, tensor.shape());
    TW_TRY(converted);
    TW_TRY(Cast(tensor.dtype(), {dtype, out_of_range})
               .apply(tensor.bytes().data(), tensor.shape().element_count(),
                      converted->bytes().data(), 0));
    TensorAccess::whose(TensorAccess::view(*converted)) = TensorAccess::whose(tensor);
    return converted;
  });
  if (result) return result;
  return tensor.blame(std::move(result).error());
}

Result<Tensor> detail::convert_elements(Elements elements, DType dtype, OutOfRange out_of_range) {
  if (const TensorView* rows = elements.row_major()) return convert(*rows, dtype, out_of_range);
  return guarded([&]() -> Result<Tensor> {
    const StridedView& view = *elements.strided();
    TW_TRY(Cast::check(view.dtype(), {dtype, out_of_range}));
    auto converted = TensorAccess::uninitialised(dtype, view.shape());
    TW_TRY(converted);
    Cast cast(view.dtype(), {dtype, out_of_range});
    Gather gather(view);
    TW_TRY(gather.look_ahead(cast));
    if (!gather.copy(0, view.shape().element_count(), cast, converted->bytes().data()))
      TW_TRY(gather.check(cast));
    return converted;
  });
}

Result<Tensor> pack(TensorView tensor) {
  auto result = guarded([&]() -> Result<Tensor> {
    const DType dtype = tensor.dtype();
    if (!traits(dtype).is_sub_byte() || dtype == DType::boolean) {
      return fail(ErrorCode::unsupported, 0, "expected a 4-bit or 2-bit dtype to pack, found ",
                  dtype);
    }
    TW_TRY(check_sub_byte_elements(dtype, tensor.bytes()));
    const std::size_t count = tensor.bytes().size();
    const std::size_t per_byte = 8U / traits(dtype).bits;
    auto packed =
        TensorAccess::uninitialised(DType::uint8, Shape{(count + per_byte - 1) / per_byte});
    if (packed) pack_elements(dtype, tensor.bytes().data(), count, packed->bytes().data());
    return packed;
  });
  if (result) return result;
  return tensor.blame(std::move(result).error());
}

}  // namespace tensorwire
