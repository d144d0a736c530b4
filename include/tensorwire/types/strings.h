#pragma once

#include <compare>
#include <cstddef>
#include <iterator>
#include <ranges>
#include <string_view>

#include "tensorwire/detail/export.h"

namespace tensorwire {

/// The elements of a string tensor, as a random-access range of std::string_view. It borrows them.
// Not a view_interface, which Clang 14 cannot compile with libstdc++.
class Strings : public std::ranges::view_base {
 public:
  class Iterator {
   public:
    using iterator_category = std::random_access_iterator_tag;
    using value_type = std::string_view;
    using difference_type = std::ptrdiff_t;
    using reference = std::string_view;
    using pointer = void;

    Iterator() = default;
    Iterator(const char* chars, const std::size_t* offset) : chars_(chars), offset_(offset) {}

    std::string_view operator*() const { return {chars_ + offset_[0], offset_[1] - offset_[0]}; }
    std::string_view operator[](difference_type n) const { return *(*this + n); }

    Iterator& operator+=(difference_type n) { return offset_ += n, *this; }
    Iterator& operator-=(difference_type n) { return *this += -n; }
    Iterator& operator++() { return *this += 1; }
    Iterator& operator--() { return *this -= 1; }
    Iterator operator++(int) { return {chars_, offset_++}; }
    Iterator operator--(int) { return {chars_, offset_--}; }

    friend Iterator operator+(Iterator i, difference_type n) { return i += n; }
    friend Iterator operator+(difference_type n, Iterator i) { return i += n; }
    friend Iterator operator-(Iterator i, difference_type n) { return i -= n; }
    friend difference_type operator-(Iterator a, Iterator b) { return a.offset_ - b.offset_; }
    friend bool operator==(Iterator a, Iterator b) { return a.offset_ == b.offset_; }
    friend std::strong_ordering operator<=>(Iterator a, Iterator b) {
      return a.offset_ <=> b.offset_;
    }

   private:
    const char* chars_ = nullptr;
    const std::size_t* offset_ = nullptr;
  };

  using value_type = std::string_view;
  using iterator = Iterator;
  using const_iterator = Iterator;

  Strings() = default;

  Iterator begin() const { return begin_; }
  Iterator end() const { return end_; }
  std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  bool empty() const { return begin_ == end_; }
  std::string_view front() const { return *begin_; }
  std::string_view back() const { return end_[-1]; }
  std::string_view operator[](std::size_t i) const {
    return begin_[static_cast<std::ptrdiff_t>(i)];
  }

 private:
  friend class TensorView;

  Strings(const char* chars, const std::size_t* offsets, std::size_t count)
      : begin_(chars, offsets), end_(chars, offsets + count) {}

  Iterator begin_;
  Iterator end_;
};

}  // namespace tensorwire

template <>
inline constexpr bool std::ranges::enable_borrowed_range<tensorwire::Strings> = true;
