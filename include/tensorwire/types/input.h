#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include "tensorwire/types/element.h"

namespace tensorwire {

using Bytes = std::span<const std::byte>;

namespace detail {

template <class R>
concept ByteRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                    OneOf<std::ranges::range_value_t<R>, char, unsigned char, std::byte>;

template <class R>
concept SliceRange = std::ranges::input_range<R> && ByteRange<std::ranges::range_value_t<R>> &&
                     std::ranges::borrowed_range<std::ranges::range_value_t<R>>;

template <class R>
concept OwnsItsSlices = requires { typename std::remove_cvref_t<R>::Temporary; };

/// An argument whose bytes die with the call's full expression.
template <class R>
concept TemporaryInput = (ByteRange<R> && !std::ranges::borrowed_range<R>) ||
                         (SliceRange<R> && OwnsItsSlices<R> && !std::is_lvalue_reference_v<R>);

template <class R>
Bytes bytes_of(R&& range) noexcept {
  return std::as_bytes(std::span(std::ranges::data(range), std::ranges::size(range)));
}

}  // namespace detail

/// Borrowed wire bytes, of any alignment: one contiguous range, or slices cut anywhere.
///
/// Like std::string_view it is meant for parameters: it keeps neither the bytes nor the list of
/// slices alive.
class Input {
 public:
  Input() = default;
  Input(const void* data, std::size_t size) noexcept
      : whole_(static_cast<const std::byte*>(data), size) {}

  template <detail::ByteRange R>
  Input(R&& bytes) noexcept : whole_(detail::bytes_of(bytes)) {}

  template <detail::SliceRange R>
  Input(R&& slices) {
    if constexpr (std::ranges::contiguous_range<R> &&
                  std::same_as<std::ranges::range_value_t<R>, Bytes>) {
      borrowed_ = std::span<const Bytes>(std::ranges::data(slices), std::ranges::size(slices));
    } else {
      for (auto&& slice : slices) gathered_.push_back(detail::bytes_of(slice));
    }
  }

  /// The slices in order; some may be empty. Valid while this Input is.
  std::span<const Bytes> slices() const noexcept {
    if (!borrowed_.empty()) return borrowed_;
    if (!gathered_.empty()) return gathered_;
    return {&whole_, 1};
  }

 private:
  Bytes whole_;
  std::span<const Bytes> borrowed_;
  std::vector<Bytes> gathered_;  // for a list that is not an array of Bytes already
};

}  // namespace tensorwire
