#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "support/outcome.h"

namespace tensorwire::test {

template <class T>
testing::AssertionResult succeeded(const Result<T>& result) {
  if (result) return testing::AssertionSuccess();
  return testing::AssertionFailure() << describe(result.error());
}

/// Whether the result is an error with this code, whose message holds `text`.
template <class T>
testing::AssertionResult refused(const Result<T>& result, ErrorCode code,
                                 std::string_view text = "") {
  if (result) return testing::AssertionFailure() << "it succeeded";
  const Error& error = result.error();
  if (error.code == code && error.message.find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << describe(error);
}

}  // namespace tensorwire::test
