#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstring>

#include "codec/elements/cast.h"
#include "core/dtype_traits.h"
#include "tensorwire/types/tensor_view.h"

namespace tensorwire::detail::codec {

/// Gives a tensor's numbers as floats or doubles for the kernels, a block at a time, or one at a
/// time in a type that holds them all. It borrows the view.
class NumberBlocks {
 public:
  static constexpr std::size_t block_size = 2048;

  /// The narrower of float32 and float64 that holds every value of `dtype`, or else float64.
  static DType wide_dtype(DType dtype) {
    return traits(dtype).size <= 2 || dtype == DType::float32 ? DType::float32 : DType::float64;
  }

  NumberBlocks(const TensorView& tensor, DType wide) : tensor_(tensor), wide_(wide) {}

  const std::byte* stored(std::size_t index) const {
    return tensor_.bytes().data() + index * traits(tensor_.dtype()).size;
  }

  /// Valid until the next call. It is null if one of the numbers is complex or would be rounded.
  const std::byte* block(std::size_t first, std::size_t count) {
    if (tensor_.dtype() == wide_) return stored(first);
    if (traits(tensor_.dtype()).family == Family::complex) return nullptr;
    return Cast(tensor_.dtype(), wide_).apply(stored(first), count, block_.data(), 0)
               ? block_.data()
               : nullptr;
  }

  template <class T>
  T stored_as(std::size_t index) const {
    T value;
    std::memcpy(&value, stored(index), sizeof value);
    return value;
  }

  std::complex<long double> exact(std::size_t index) const {
    switch (tensor_.dtype()) {
      case DType::complex64: return stored_as<std::complex<float>>(index);
      case DType::complex128: return stored_as<std::complex<double>>(index);
      case DType::int64: return static_cast<long double>(stored_as<std::int64_t>(index));
      case DType::uint64: return static_cast<long double>(stored_as<std::uint64_t>(index));
      default: break;
    }
    double value = 0;
    static_cast<void>(Cast(tensor_.dtype(), DType::float64)
                          .apply(stored(index), 1, reinterpret_cast<std::byte*>(&value), 0));
    return value;
  }

 private:
  const TensorView& tensor_;
  DType wide_;
  alignas(64) std::array<std::byte, block_size * sizeof(double)> block_;
};

}  // namespace tensorwire::detail::codec
