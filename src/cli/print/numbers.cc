#include "print/numbers.h"

#include <charconv>
#include <cmath>
#include <iterator>

#include "tensorwire/convert.h"

namespace tensorwire::cli {
namespace {

template <class... Format>
std::string digits_of(Format... format) {
  char text[64];
  return {text, std::to_chars(std::begin(text), std::end(text), format...).ptr};
}

}  // namespace

bool is_floating(DType dtype) { return to_string(dtype).find("float") != std::string_view::npos; }

DType plain_dtype(DType dtype) {
  const bool lacking = dtype == DType::bfloat16 || storage_dtype(dtype) != dtype;
  return lacking && is_floating(dtype) ? DType::float32 : storage_dtype(dtype);
}

Tensor widen(const TensorView& tensor, std::size_t first, std::size_t count) {
  const DType dtype = tensor.dtype();
  const std::size_t size = element_size(dtype);
  const Bytes bytes = tensor.bytes().subspan(first * size, count * size);
  const auto as = [&](DType type) {
    return TensorView::of(type, {bytes.size() / element_size(type)}, bytes).value();
  };
  switch (dtype) {
    case DType::boolean: return convert(as(dtype), DType::uint64).value();
    case DType::uint64:
    case DType::complex128: return to_tensor(as(dtype)).value();
    case DType::complex64: {
      const Tensor parts = convert(as(DType::float32), DType::float64).value();
      return to_tensor(TensorView::of(DType::complex128, {count}, parts.bytes()).value()).value();
    }
    default: return convert(as(dtype), is_floating(dtype) ? DType::float64 : DType::int64).value();
  }
}

std::string number_text(std::int64_t value, DType /*dtype*/) { return std::to_string(value); }

std::string number_text(std::uint64_t value, DType dtype) {
  if (dtype == DType::boolean) return value != 0 ? "true" : "false";
  return std::to_string(value);
}

std::string number_text(double value, DType dtype) {
  if (std::isnan(value)) return "nan";
  switch (dtype) {
    case DType::float64:
    case DType::complex128: return digits_of(value);
    case DType::float32:
    case DType::complex64: return digits_of(static_cast<float>(value));
    default: return digits_of(value, std::chars_format::general, 5);  // tells all float16 apart
  }
}

std::string number_text(std::complex<double> value, DType dtype) {
  const std::string imaginary = number_text(value.imag(), dtype);
  return number_text(value.real(), dtype) + (imaginary.starts_with('-') ? "" : "+") + imaginary +
         'j';
}

}  // namespace tensorwire::cli
