#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tensorwire/types/input.h"

namespace tensorwire {
namespace detail::codec {
class PartsBuilder;
}

/// One serialized message as a range of slices, for writev or gRPC: header bytes, and large
/// payloads where they already lie. It keeps them all alive, and is cheap to copy.
class Parts {
 public:
  /// What `->` gives on a temporary Result<Parts>: only the members that cannot dangle.
  class Temporary {
   public:
    explicit Temporary(const Parts& parts) noexcept : byte_size_(parts.byte_size()) {}
    const Temporary* operator->() const noexcept { return this; }
    std::size_t byte_size() const noexcept { return byte_size_; }

   private:
    std::size_t byte_size_;
  };

  Parts() = default;

  /// In wire order; none is empty.
  std::span<const Bytes> slices() const& noexcept {
    return contents_ ? std::span<const Bytes>(contents_->slices) : std::span<const Bytes>();
  }
  std::span<const Bytes> slices() const&& = delete;

  auto begin() const noexcept { return slices().begin(); }
  auto end() const noexcept { return slices().end(); }

  /// The size of the whole message.
  std::size_t byte_size() const noexcept { return contents_ ? contents_->byte_size : 0; }

  /// Keeps every slice alive, for handing to code that outlives this object.
  std::shared_ptr<const void> owner() const noexcept { return contents_; }

 private:
  friend class detail::codec::PartsBuilder;

  struct Contents {
    std::vector<Bytes> slices;
    std::vector<std::shared_ptr<const void>> owners;
    std::size_t byte_size = 0;
  };

  std::shared_ptr<const Contents> contents_;
};

}  // namespace tensorwire
