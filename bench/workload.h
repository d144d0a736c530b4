#pragma once

#include <google/protobuf/arena.h>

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

/// Untouched memory straight from the system, on huge pages where it allows them.
class HugePages {
 public:
  explicit HugePages(std::size_t size);
  HugePages(const HugePages&) = delete;
  HugePages& operator=(const HugePages&) = delete;
  ~HugePages();

  [[nodiscard]] std::byte* data() const { return start_; }

 private:
  std::size_t size_;
  void* mapping_;
  std::byte* start_;
};

/// An arena whose first block is kept from one message to the next, so that it seldom allocates.
class ReusedArena {
 public:
  explicit ReusedArena(std::size_t size) : block_(size), arena_(options_for(block_)) {}

  /// Ends the life of the last one.
  template <class Message>
  Message& fresh() {
    arena_.Reset();
#if GOOGLE_PROTOBUF_VERSION < 5026000
    return *google::protobuf::Arena::CreateMessage<Message>(&arena_);
#else
    return *google::protobuf::Arena::Create<Message>(&arena_);
#endif
  }

 private:
  static google::protobuf::ArenaOptions options_for(std::vector<char>& block);

  std::vector<char> block_;
  google::protobuf::Arena arena_;
};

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
void add_conversion_rows();
void add_matrix_rows();
void add_string_rows();
void add_file_rows();
void add_message_rows();

}  // namespace tensorwire::bench
