#include "tensorwire/result.h"

#include <gtest/gtest.h>

#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace tensorwire::test {
namespace {

Error some_error() { return {ErrorCode::lossy, 7, "the cause"}; }

static_assert(!std::is_copy_constructible_v<Result<std::unique_ptr<int>>>);
static_assert(std::is_nothrow_move_assignable_v<Result<std::unique_ptr<int>>>);
static_assert(!std::is_convertible_v<Result<int>, bool>);

TEST(Result, ValueThrowsTheError) {
  try {
    Result<int>(some_error()).value();
    FAIL() << "nothing was thrown";
  } catch (const Exception& exception) {
    EXPECT_STREQ(exception.what(), "the cause");
    EXPECT_EQ(exception.error().code, ErrorCode::lossy);
    EXPECT_EQ(exception.error().offset, 7U);
  }
  EXPECT_THROW(Result<void>(some_error()).value(), Exception);
  EXPECT_NO_THROW(Result<void>().value());
}

TEST(Result, AssignmentNeverAssignsTheValue) {
  int first = 1;
  int second = 2;
  Result<std::tuple<int&>> result = std::tie(first);
  result = Result<std::tuple<int&>>(std::tie(second));
  EXPECT_EQ(first, 1);
  EXPECT_EQ(&std::get<0>(*result), &second);
}

TEST(Result, ReleasesWhatItHeldAtEachAssignment) {
  const auto counted = std::make_shared<int>();
  Result<std::shared_ptr<int>> result = counted;
  const auto& alias = result;
  result = alias;
  EXPECT_EQ(counted.use_count(), 2);
  result = some_error();
  EXPECT_EQ(counted.use_count(), 1);
  EXPECT_EQ(result.error().message, "the cause");
  result = counted;
  EXPECT_EQ(*result, counted);
}

TEST(Result, ATemporaryGivesUpItsValue) {
  int sum = 0;
  for (const int value : Result<std::vector<int>>(std::vector{1, 2, 3}).value()) sum += value;
  EXPECT_EQ(sum, 6);
  EXPECT_EQ(**Result<std::unique_ptr<int>>(std::make_unique<int>(4)), 4);
}

}  // namespace
}  // namespace tensorwire::test
