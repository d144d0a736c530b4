#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tensorwire/convert.h"
#include "tensorwire/types/shared_tensor.h"

namespace tensorwire {
namespace detail::core {
struct NamedAccess;
}

/// Tensors in order of name: a model's weights, or a call's inputs. A copy shares the elements.
///
/// Views and maps last until their tensor is replaced, as the next call does to a response. To keep
/// a tensor for longer, copy its SharedTensor: the next call then leaves that memory alone.
class TENSORWIRE_API NamedTensors {
 public:
  /// What `->` gives on a temporary Result<NamedTensors>: only the members that cannot dangle.
  class Temporary {
   public:
    explicit Temporary(const NamedTensors& named) noexcept : size_(named.size()) {}
    const Temporary* operator->() const noexcept { return this; }
    std::size_t size() const noexcept { return size_; }
    bool empty() const noexcept { return size_ == 0; }

   private:
    std::size_t size_;
  };

  /// What the model that these were loaded from says of itself. save_weights writes it again.
  std::map<std::string, std::string> metadata{};

  /// Shares a SharedTensor, or takes over a moved Tensor. Sending it copies no large raw payload.
  void set(std::string name, SharedTensor tensor);

  /// Copies what has no shared owner: a view, a Tensor that is not moved, or an Eigen object.
  template <class S>
    requires(!std::convertible_to<S, SharedTensor>) && requires(S& source) { to_tensor(source); }
  Result<void> set(std::string name, S&& source) {
    auto copy = to_tensor(source);
    if (!copy) return std::move(copy).error();
    set(std::move(name), std::move(*copy));
    return {};
  }

  /// The tensor of this name, or null.
  const SharedTensor* find(std::string_view name) const&;
  const SharedTensor* find(std::string_view name) const&& = delete;

  /// The tensor of this name, or a `not_found` that lists the names there are, or near ones.
  Result<TensorView> view(std::string_view name) const&;
  Result<TensorView> view(std::string_view name) const&& = delete;

  /// as_matrix of the tensor of this name; errors name it. Needs tensorwire/eigen.h.
  template <Element T>
  auto matrix(std::string_view name) const& {
    return mapped(name, [](const auto& tensor) { return as_matrix<T>(tensor); });
  }
  template <Element T>
  void matrix(std::string_view name) const&& = delete;

  /// Likewise as_vector.
  template <Element T>
  auto vector(std::string_view name) const& {
    return mapped(name, [](const auto& tensor) { return as_vector<T>(tensor); });
  }
  template <Element T>
  void vector(std::string_view name) const&& = delete;

  /// Likewise as_tensor. Needs tensorwire/eigen_tensor.h.
  template <Element T, int Rank>
  auto tensor(std::string_view name) const& {
    return mapped(name, [](const auto& tensor) { return as_tensor<T, Rank>(tensor); });
  }
  template <Element T, int Rank>
  void tensor(std::string_view name) const&& = delete;

  /// Returns whether there was a tensor of this name.
  bool erase(std::string_view name);

  /// Forgets every tensor, and keeps the memory for the next call.
  void clear() noexcept;

  std::size_t size() const noexcept { return tensors_.size(); }
  bool empty() const noexcept { return tensors_.empty(); }

  /// Over pairs of a name and a SharedTensor.
  auto begin() const noexcept { return tensors_.begin(); }
  auto end() const noexcept { return tensors_.end(); }

 private:
  friend struct detail::core::NamedAccess;

  static Error about(std::string_view name, Error error);

  template <class Map>
  auto mapped(std::string_view name, Map map) const -> decltype(map(TensorView())) {
    auto found = view(name);
    if (!found) return std::move(found).error();
    auto result = map(*found);
    if (!result) return about(name, std::move(result).error());
    return result;
  }

  std::map<std::string, SharedTensor, std::less<>> tensors_;
  std::shared_ptr<detail::Memory> slab_;  // the memory that one call leaves to the next
  Whose whose_ = Whose::own;              // whose fault it is if a name is missing
};

}  // namespace tensorwire
