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

std::string number_text(const TensorView& tensor, std::size_t index) {
  const DType dtype = tensor.dtype();
  const Bytes bytes = tensor.bytes().subspan(index * element_size(dtype), element_size(dtype));
  const auto view_as = [&](DType type) {
    return TensorView::of(type, {bytes.size() / element_size(type)}, bytes).value();
  };
  const bool is_complex = dtype == DType::complex64 || dtype == DType::complex128;
  // The least of one integer is that integer, exactly.
  if (!is_complex && !is_floating(dtype))
    return bound_text(summarize(view_as(dtype)).value().range->min, dtype);

  const DType part = dtype == DType::complex64 ? DType::float32 : DType::float64;
  const Tensor wide = convert(view_as(is_complex ? part : dtype), DType::float64).value();
  const std::span<const double> parts = wide.values<double>().value();
  if (!is_complex) return number_text(parts[0], dtype);
  const std::string imaginary = number_text(parts[1], dtype);
  return number_text(parts[0], dtype) + (imaginary.starts_with('-') ? "" : "+") + imaginary + 'j';
}

std::string bound_text(const Summary::Number& bound, DType dtype) {
  if (const auto* real = std::get_if<double>(&bound)) return number_text(*real, dtype);
  std::string digits = std::visit([](auto value) { return std::to_string(value); }, bound);
  if (dtype == DType::boolean) return digits == "0" ? "false" : "true";
  return digits;
}

std::string mean_text(double mean) {
  return std::isnan(mean) ? "nan" : digits_of(mean, std::chars_format::general, 7);
}

}  // namespace tensorwire::cli
