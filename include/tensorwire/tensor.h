#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <memory_resource>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensorwire/types/tensor_view.h"

namespace tensorwire {
namespace detail {

struct ReleaseMemory {
  std::size_t capacity = 0;
  TENSORWIRE_API void operator()(std::byte* memory) const noexcept;
};

/// Gives a block back to the user's allocator if it came from one, and otherwise to ours.
struct ReleaseBlock : ReleaseMemory {
  ReleaseBlock(ReleaseMemory own = {}, std::pmr::memory_resource* users = nullptr) noexcept
      : ReleaseMemory(own), allocator(users) {}

  void operator()(std::byte* memory) const noexcept {
    if (allocator == nullptr) return ReleaseMemory::operator()(memory);
    allocator->deallocate(memory, capacity, 64);
  }

  std::pmr::memory_resource* allocator;
};

using Memory = std::unique_ptr<std::byte, ReleaseBlock>;

}  // namespace detail

/// Owns row-major elements that start at a multiple of 64 bytes. It has TensorView's accessors, and
/// an lvalue converts to one. By default, and once moved from, it is float32 of shape [0].
class TENSORWIRE_API Tensor : public detail::OwnedView {
 public:
  static constexpr std::size_t alignment = 64;

  Tensor() = default;

  /// A tensor of zeros, or of empty strings.
  static Result<Tensor> allocate(DType dtype, Shape shape);

  /// Copies strings, or anything that converts to std::string_view. Their count must match.
  template <std::ranges::input_range R>
    requires std::convertible_to<std::ranges::range_reference_t<R>, std::string_view>
  static Result<Tensor> from_strings(R&& strings, Shape shape) {
    // A range that makes its strings on the fly leaves nothing to point at.
    constexpr bool stable = std::ranges::forward_range<R> &&
                            std::is_lvalue_reference_v<std::ranges::range_reference_t<R>>;
    std::vector<std::conditional_t<stable, std::string_view, std::string>> held;
    for (auto&& text : strings) held.emplace_back(std::string_view(text));
    if constexpr (stable) {
      return copy_strings(held, std::move(shape));
    } else {
      return from_strings(held, std::move(shape));
    }
  }

  static Result<Tensor> from_strings(std::initializer_list<std::string_view> strings, Shape shape) {
    return copy_strings(strings, std::move(shape));
  }

  Result<Tensor> clone() const;

  /// Gives the same elements another shape, which must have as many.
  Result<void> reshape(Shape shape);

  Result<TensorView> reshaped(Shape shape) const& { return view_.reshaped(std::move(shape)); }
  Result<TensorView> reshaped(Shape shape) const&& = delete;

  Result<TensorView> rows(std::size_t first, std::size_t count) const& {
    return view_.rows(first, count);
  }
  Result<TensorView> rows(std::size_t first, std::size_t count) const&& = delete;

  using OwnedView::bytes;
  using OwnedView::values;

  std::span<std::byte> bytes() & noexcept { return writable(view_.bytes()); }

  template <Element T>
  Result<std::span<T>> values() & {
    auto elements = view_.values<std::remove_const_t<T>>();
    if (!elements) return std::move(elements).error();
    return std::span<T>(writable(*elements));
  }

 private:
  friend struct detail::core::TensorAccess;

  static Result<Tensor> copy_strings(std::span<const std::string_view> strings, Shape shape);

  template <class T>
  static std::span<T> writable(std::span<const T> owned) noexcept {
    return {const_cast<T*>(owned.data()), owned.size()};
  }

  detail::Memory memory_;
};

/// Gives the memory that the library keeps for reuse back to the system. A loop that frees and
/// makes large tensors leaves up to 32 MiB there, and a busy service its `max_bytes_kept` more.
///
/// Tensors that are alive are not affected, and neither is the block that a TensorSet or a response
/// holds for its next call. Any thread may call it at any time, in the child of a fork too.
TENSORWIRE_API void release_memory() noexcept;

}  // namespace tensorwire
