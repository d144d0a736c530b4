#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "tensorwire/tensor_view.h"

namespace tensorwire::cli {

/// Complex numbers count by their magnitude, and strings by their length. NaNs are only counted.
struct Summary {
  using Number = std::variant<std::int64_t, std::uint64_t, double>;

  struct Range {
    Number min;
    Number max;
    double mean;
  };

  std::optional<Range> range;  // none if no element counts
  std::size_t nans = 0;
  std::size_t infinities = 0;
};

/// Whether infinities are part of the range, or only counted.
enum class Infinities : bool { left_out, included };

Summary summarise(const TensorView& tensor, Infinities infinities);

/// With no more digits than `dtype` has.
std::string bound_text(const Summary::Number& bound, DType dtype);
std::string mean_text(double mean);

/// One line with the min, max, mean and count of NaNs of a tensor that has elements.
std::string statistics_text(const TensorView& tensor);

}  // namespace tensorwire::cli
