#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "race.h"
#include "tensorwire/tensor.pb.h"
#include "tensorwire/tensorwire.h"

// What the rows share: buffers, inputs, and the steps of the protobuf baseline.
namespace tensorwire::bench {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

/// The elements in a typed field, a conversion or a list of strings.
inline constexpr std::size_t list_length = 262144;

/// The most that input in slices may cost, as a multiple of the contiguous time.
inline constexpr double slices_bound = 1.15;

struct FreeMemory {
  void operator()(std::byte* memory) const { std::free(memory); }
};
using AlignedBytes = std::unique_ptr<std::byte, FreeMemory>;

/// Memory that has not been touched yet.
AlignedBytes allocate_aligned(std::size_t size, std::size_t alignment = 64);

/// A reused destination that starts a page, with room to be shifted.
class Buffer {
 public:
  explicit Buffer(std::size_t size);

  template <class T = std::byte>
  [[nodiscard]] std::span<T> at(std::size_t shift) const {
    return {reinterpret_cast<T*>(memory_.get() + shift), size_ / sizeof(T)};
  }

  /// Throws unless `expected` is there, and then erases it.
  void verify(Bytes expected, std::size_t shift = 0) const;

 private:
  std::size_t size_;
  AlignedBytes memory_;
};

/// Cuts `whole` into slices of 16 KiB + 1. They are the same memory, so that the cuts are all that
/// differs from the contiguous case.
std::vector<Bytes> slices_of(Bytes whole);

template <class Range>
Bytes bytes_in(const Range& range) {
  return std::as_bytes(std::span(range));
}

bool same_bytes(Bytes a, Bytes b);

/// Seeded values from -1 to 1.
std::vector<float> random_floats(std::size_t count);

void set_header(proto::TensorProto& message, proto::DataType dtype, const Shape& shape);

void parse_with_protobuf(Bytes wire, google::protobuf::MessageLite& message);

void serialize_with_protobuf(const google::protobuf::MessageLite& message,
                             std::span<std::byte> out);

/// One memcpy of `bytes`, to show how near the memory's own speed a row is.
Contender plain_copy(Bytes bytes, const Buffer& out);

void add_varint_rows();
void add_float_rows();
void add_string_rows();
void add_file_rows();
void add_message_rows();

}  // namespace tensorwire::bench
