#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/files.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {

/// One of the files that NumPy wrote.
inline std::filesystem::path numpy_file(const std::string& name) {
  return std::filesystem::path(NPY_FILES) / (name + ".npy");
}

/// A tensor of 0, 1, 2...
template <class T = float>
Tensor ramp(const Shape& shape) {
  Tensor tensor = Tensor::allocate(dtype_of<T>, shape).value();
  float next = 0;
  for (T& value : tensor.values<T>().value()) value = static_cast<T>(next++);
  return tensor;
}

template <class Owner>
testing::AssertionResult holds(const Result<Owner>& result, const Tensor& expected) {
  if (!result) return testing::AssertionFailure() << result.error().message;
  const bool same = result->dtype() == expected.dtype() && result->shape() == expected.shape() &&
                    std::ranges::equal(result->bytes(), expected.bytes()) &&
                    (expected.dtype() != DType::string ||
                     std::ranges::equal(*result->strings(), *expected.strings()));
  if (same) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "found another tensor: " << to_string(result->dtype()) << to_string(result->shape());
}

template <class T>
testing::AssertionResult fails(const Result<T>& result, ErrorCode code, std::string_view words) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  const Error& error = result.error();
  if (error.code == code && error.message.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << to_string(error.code) << ": " << error.message;
}

/// For EXPECT_EXIT, whose child starts a peak of its own: exits with 0 if `work` returns true and
/// raises the peak of resident memory by less than `bytes`.
template <class Work>
[[noreturn]] void exit_unless_peak_passes(std::size_t bytes, Work work) {
  const auto peak = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<std::size_t>(usage.ru_maxrss) * 1024;
  };
  const std::size_t before = peak();
  const bool worked = work();
  std::_Exit(worked && peak() - before < bytes ? 0 : 1);
}

}  // namespace tensorwire::test
