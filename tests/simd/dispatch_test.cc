#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "tensorwire/kernels.h"

namespace tensorwire::test {
namespace {

TEST(Dispatch, ListsScalarLast) { EXPECT_EQ(available_kernels().back(), "scalar"); }

TEST(Dispatch, UsesTheNamedSetIfItCanRunAndElseTheBest) {
  const auto names = available_kernels();
  const char* wanted = std::getenv("TENSORWIRE_KERNELS");
  const bool can_run = wanted != nullptr && std::count(names.begin(), names.end(), wanted) == 1;
  EXPECT_EQ(active_kernels(), can_run ? wanted : names.front());
}

}  // namespace
}  // namespace tensorwire::test
