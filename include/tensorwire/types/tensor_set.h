#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tensorwire/types/shared_tensor.h"

namespace tensorwire {
namespace detail::message {
struct SetAccess;
class SetState;
}  // namespace detail::message

/// The tensors of one message by field path: in wire order, then in the order they were added.
///
/// A parsed tensor keeps the path and the name that it was parsed with, and serialize writes it
/// wherever its stub is by then. Parsed tensors share one block of memory, which lives as long as
/// any of them does.
/// Changing the set invalidates pointers and iterators into it, but no copy of a SharedTensor.
class TENSORWIRE_API TensorSet {
 public:
  struct Entry {
    std::string path;
    SharedTensor tensor;
  };

  /// What `->` gives on a temporary Result<TensorSet>: only the members that cannot dangle.
  class Temporary {
   public:
    explicit Temporary(const TensorSet& set) noexcept : size_(set.size()) {}
    const Temporary* operator->() const noexcept { return this; }
    std::size_t size() const noexcept { return size_; }
    bool empty() const noexcept { return size_ == 0; }

   private:
    std::size_t size_;
  };

  TensorSet() noexcept;
  TensorSet(const TensorSet& other);
  TensorSet(TensorSet&& other) noexcept;
  TensorSet& operator=(TensorSet other) noexcept;
  ~TensorSet();

  /// The tensor at a path spelled as TensorRef::path is, or null.
  const SharedTensor* find(std::string_view path) const&;
  const SharedTensor* find(std::string_view path) const&& = delete;

  /// The tensor with this TensorRef::name, or null. Of several, the least nested, then the first.
  const SharedTensor* find_by_name(std::string_view name) const&;
  const SharedTensor* find_by_name(std::string_view name) const&& = delete;

  /// The TensorRef::name of the tensor at `path`; empty if it has none.
  std::string name_of(std::string_view path) const;

  /// Replaces the tensor at `path`, or adds one. serialize checks the path, and refuses it if stubs
  /// have moved so that it could mean two tensors. An entry's own `path` member means that entry.
  void set(std::string_view path, SharedTensor tensor);

  /// Replaces the tensor that find_by_name gives, wherever its stub is; else `not_found`.
  Result<void> set_by_name(std::string_view name, SharedTensor tensor);

  /// Returns whether there was a tensor at `path`.
  bool erase(std::string_view path);

  /// Forgets every tensor, and keeps the memory for parse_into.
  void clear() noexcept;

  std::size_t size() const noexcept;
  bool empty() const noexcept { return size() == 0; }

  /// The first iteration after erase() may copy the entries, though none of their elements.
  const Entry* begin() const { return entries().data(); }
  const Entry* end() const { return begin() + size(); }

 private:
  friend struct detail::message::SetAccess;

  std::span<const Entry> entries() const;

  std::unique_ptr<detail::message::SetState> state_;
};

/// The path of a string-keyed map entry, quoted as paths are: `key_path("inputs", "x")` is
/// `inputs["x"]`.
TENSORWIRE_API std::string key_path(std::string_view field, std::string_view key);

}  // namespace tensorwire
