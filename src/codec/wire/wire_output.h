#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "core/memory.h"
#include "tensorwire/types/parts.h"

namespace tensorwire::detail::codec {

/// Where an encoder writes, once it knows the size. These may throw std::bad_alloc.
class WireOutput {
 public:
  /// Adds `size` bytes for the caller to write before its next call.
  virtual std::byte* extend(std::size_t size) = 0;

  /// Adds bytes that exist already. If they have an `owner`, they may be kept instead of copied.
  virtual void append(Bytes bytes, const std::shared_ptr<const void>& owner);

 protected:
  ~WireOutput() = default;
};

/// Writes to memory that is known to be large enough.
class BufferOutput final : public WireOutput {
 public:
  explicit BufferOutput(std::byte* start) : at_(start) {}
  std::byte* extend(std::size_t size) override { return std::exchange(at_, at_ + size); }

 private:
  std::byte* at_;
};

class StringOutput final : public WireOutput {
 public:
  explicit StringOutput(std::size_t final_size);
  std::byte* extend(std::size_t size) override;
  void append(Bytes bytes, const std::shared_ptr<const void>& owner) override;
  std::string finish() && { return std::move(text_); }

 private:
  std::string text_;
};

class PartsBuilder final : public WireOutput {
 public:
  /// In a message of many parts, a copy of less than this costs less than a slice does.
  static constexpr std::size_t worth_a_slice = 4096;

  /// Bytes that have an owner are shared from `smallest_shared` on.
  explicit PartsBuilder(std::size_t smallest_shared) : smallest_shared_(smallest_shared) {}
  std::byte* extend(std::size_t size) override;
  void append(Bytes bytes, const std::shared_ptr<const void>& owner) override;
  Parts finish() &&;

 private:
  std::size_t smallest_shared_;
  Parts::Contents contents_;
  std::span<std::byte> spare_;  // what is left of the newest block
  bool last_slice_ends_at_spare_ = false;
};

}  // namespace tensorwire::detail::codec
