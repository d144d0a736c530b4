#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "tensorwire/detail/export.h"

namespace tensorwire {

/// The sizes of a tensor's dimensions, outermost first; none for a scalar. It is a range of them.
///
/// A Shape holds any numbers; whatever makes a tensor refuses a negative size or an overflow.
/// Up to rank 8 it allocates nothing.
class TENSORWIRE_API Shape {
 public:
  using value_type = std::int64_t;
  using const_iterator = const std::int64_t*;
  using iterator = const_iterator;

  // Not defaulted, so that `Shape{}` does not zero the unused dimensions.
  Shape() noexcept {}  // NOLINT(modernize-use-equals-default)

  template <std::integral First, std::integral... Rest>
  Shape(First first, Rest... rest) {
    push_back(static_cast<std::int64_t>(first));
    (push_back(static_cast<std::int64_t>(rest)), ...);
  }

  template <class R>
    requires(!std::same_as<std::remove_cvref_t<R>, Shape>) && std::ranges::input_range<R> &&
            std::integral<std::ranges::range_value_t<R>> &&
            (!std::same_as<std::ranges::range_value_t<R>, char>)
  Shape(R&& dims) {
    for (const auto size : dims) push_back(static_cast<std::int64_t>(size));
  }

  Shape(const Shape& other) { *this = other; }
  Shape(Shape&& other) noexcept { *this = std::move(other); }

  Shape& operator=(const Shape& other) {
    if (this != &other) {
      clear();
      for (const std::int64_t size : other) push_back(size);
    }
    return *this;
  }

  Shape& operator=(Shape&& other) noexcept {
    if (this != &other) {
      clear();
      heap_ = std::exchange(other.heap_, nullptr);
      rank_ = std::exchange(other.rank_, 0);
      for (std::size_t i = 0; i < std::min(rank_, inline_rank); ++i) inline_[i] = other.inline_[i];
    }
    return *this;
  }

  ~Shape() { delete[] heap_; }

  std::size_t rank() const noexcept { return rank_; }
  std::int64_t operator[](std::size_t i) const noexcept { return data()[i]; }

  std::span<const std::int64_t> dims() const& noexcept { return {data(), rank_}; }
  /// A temporary gives a copy, which is the same range and cannot dangle.
  Shape dims() const&& { return *this; }

  /// The product of the sizes; SIZE_MAX if one is negative or the product passes 2^63 - 1.
  std::size_t element_count() const noexcept {
    std::int64_t count = 1;
    for (const std::int64_t size : *this) {
      if (size < 0 || __builtin_mul_overflow(count, size, &count)) return SIZE_MAX;
    }
    return static_cast<std::size_t>(count);
  }

  /// Adds an innermost dimension.
  void push_back(std::int64_t size) {
    if (rank_ < inline_rank) {
      inline_[rank_++] = size;
    } else {
      push_back_on_heap(size);
    }
  }

  const std::int64_t* data() const noexcept { return heap_ != nullptr ? heap_ : inline_; }
  std::size_t size() const noexcept { return rank_; }
  const_iterator begin() const noexcept { return data(); }
  const_iterator end() const noexcept { return data() + rank_; }

  friend bool operator==(const Shape& a, const Shape& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  static constexpr std::size_t inline_rank = 8;

  void push_back_on_heap(std::int64_t size);

  void clear() noexcept {
    delete[] std::exchange(heap_, nullptr);
    rank_ = 0;
  }

  std::size_t rank_ = 0;
  std::int64_t* heap_ = nullptr;  // holds every size once the rank passes inline_rank
  std::int64_t inline_[inline_rank];
};

/// Such as "[2,3]", and "[]" for a scalar.
TENSORWIRE_API std::string to_string(const Shape& shape);

}  // namespace tensorwire
