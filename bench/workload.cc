#include "workload.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <random>

namespace tensorwire::bench {

AlignedBytes allocate_aligned(std::size_t size, std::size_t alignment) {
  void* memory = std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return AlignedBytes(static_cast<std::byte*>(memory));
}

HugePages::HugePages(std::size_t size)
    : size_(size + 4 * mib),
      mapping_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  start_ =
      static_cast<std::byte*>(mapping_) + -reinterpret_cast<std::uintptr_t>(mapping_) % (2 * mib);
#ifdef MADV_HUGEPAGE
  madvise(mapping_, size_, MADV_HUGEPAGE);
#endif
}

HugePages::~HugePages() { munmap(mapping_, size_); }

google::protobuf::ArenaOptions ReusedArena::options_for(std::vector<char>& block) {
  google::protobuf::ArenaOptions options;
  options.initial_block = block.data();
  options.initial_block_size = block.size();
  options.max_block_size = mib;
  return options;
}

Buffer::Buffer(std::size_t size)
    : size_(size), memory_(allocate_aligned(size + max_shift, max_shift)) {
  std::memset(memory_.get(), 0xee, size + max_shift);
}

void Buffer::verify(Bytes expected, std::size_t shift) const {
  const std::span<std::byte> found = at(shift).first(expected.size());
  require(same_bytes(found, expected), "the result differs from the expected bytes");
  std::memset(found.data(), 0xee, found.size());
}

std::vector<Bytes> slices_of(Bytes whole) {
  std::vector<Bytes> slices;
  while (!whole.empty()) {
    slices.push_back(whole.first(std::min(whole.size(), 16 * kib + 1)));
    whole = whole.subspan(slices.back().size());
  }
  return slices;
}

bool same_bytes(Bytes a, Bytes b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

std::vector<float> random_floats(std::size_t count) {
  std::minstd_rand random(1);
  std::vector<float> values(count);
  for (float& value : values)
    value = static_cast<float>(static_cast<std::int32_t>(random())) * 0x1p-30F - 1;
  return values;
}

void set_header(proto::TensorProto& message, proto::DataType dtype, const Shape& shape) {
  message.set_dtype(dtype);
  proto::TensorShapeProto& dims = *message.mutable_tensor_shape();
  for (const std::int64_t size : shape) dims.add_dim()->set_size(size);
}

void parse_with_protobuf(Bytes wire, google::protobuf::MessageLite& message) {
  require(message.ParseFromArray(wire.data(), static_cast<int>(wire.size())),
          "protobuf refused the input");
}

void serialize_with_protobuf(const google::protobuf::MessageLite& message,
                             std::span<std::byte> out) {
  require(message.SerializeToArray(out.data(), static_cast<int>(out.size())),
          "protobuf wrote nothing");
}

Contender plain_copy(Bytes bytes, const Buffer& out) {
  return {"memcpy",
          [bytes, &out](std::size_t shift) {
            std::memcpy(out.at(shift).data(), bytes.data(), bytes.size());
          },
          [bytes, &out] { out.verify(bytes); }};
}

}  // namespace tensorwire::bench
