#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <new>
#include <span>
#include <stdexcept>
#include <utility>

namespace tensorwire::test {

/// The side of a buffer that touches an inaccessible page.
enum class Guard { after, before };

/// Bytes that end, or start, against a guard page, so that one access too far kills the test.
class GuardedBuffer {
 public:
  /// `size` zero bytes.
  explicit GuardedBuffer(std::size_t size, Guard guard = Guard::after)
      : capacity_((size + page() - 1) / page() * page()) {
    void* mapping = mmap(nullptr, mapped_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    mapping_ = static_cast<std::byte*>(mapping);
    if (capacity_ != 0 && mprotect(mapping_ + page(), capacity_, PROT_READ | PROT_WRITE) != 0) {
      munmap(mapping_, mapped_size());
      throw std::bad_alloc();
    }
    place(size, guard);
  }

  /// A copy of `content`.
  explicit GuardedBuffer(std::span<const std::byte> content, Guard guard = Guard::after)
      : GuardedBuffer(content.size(), guard) {
    assign(content, guard);
  }

  GuardedBuffer(GuardedBuffer&& other) noexcept
      : capacity_(other.capacity_),
        mapping_(std::exchange(other.mapping_, nullptr)),
        bytes_(std::exchange(other.bytes_, {})) {}
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(GuardedBuffer&&) = delete;
  ~GuardedBuffer() {
    if (mapping_ != nullptr) munmap(mapping_, mapped_size());
  }

  /// Makes the buffer `size` bytes, at most its first size, with no system call: for sweeps.
  std::span<std::byte> place(std::size_t size, Guard guard = Guard::after) {
    if (size > capacity_) throw std::length_error("a GuardedBuffer cannot grow");
    bytes_ = {mapping_ + page() + (guard == Guard::after ? capacity_ - size : 0), size};
    return bytes_;
  }

  /// As place(), and copies `content` there.
  std::span<std::byte> assign(std::span<const std::byte> content, Guard guard = Guard::after) {
    std::copy(content.begin(), content.end(), place(content.size(), guard).begin());
    return bytes_;
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

 private:
  static std::size_t page() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }
  [[nodiscard]] std::size_t mapped_size() const { return capacity_ + 2 * page(); }

  std::size_t capacity_;
  std::byte* mapping_ = nullptr;
  std::span<std::byte> bytes_;
};

}  // namespace tensorwire::test
