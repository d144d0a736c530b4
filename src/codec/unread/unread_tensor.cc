#include "codec/unread/unread_tensor.h"

#include <algorithm>
#include <cassert>

namespace tensorwire::detail::codec {

Result<SharedTensor> UnreadTensor::map(const Reading& /*reading*/) const {
  return fail(ErrorCode::not_viewable, 0,
              "the values do not lie in the input as they do in memory");
}

std::size_t memory_size(const Shape& shape, DType dtype, const Cost& cost) {
  if (dtype != DType::string || cost.decoded == SIZE_MAX) return cost.decoded;
  const std::size_t count = shape.element_count();
  assert(cost.decoded >= count * sizeof(std::size_t));
  return saturating_add(string_table_size(count), cost.decoded - count * sizeof(std::size_t));
}

Status charge(const UnreadTensor& tensor, DType dtype, const Cost& cost, Allowance& allowance) {
  const Charged charged{dtype, tensor.shape(), cost.offset};
  TW_TRY(allowance.take_decoded(charged, cost.decoded));
  const bool bound_fits = cost.fill <= allowance.fill_left();
  TW_TRY(allowance.take_fill(charged, bound_fits ? cost.fill : tensor.exact_fill(cost, dtype)));
  return allowance.take_stored(charged, cost.stored);
}

Result<Memory> allocate_from(std::pmr::memory_resource* allocator, std::size_t size) {
  if (allocator == nullptr || size == 0) return allocate_memory(size);
  const std::size_t capacity = round_up(size, Tensor::alignment);
  if (capacity > PTRDIFF_MAX) throw std::bad_alloc();
  return Memory(static_cast<std::byte*>(allocator->allocate(capacity, Tensor::alignment)),
                ReleaseBlock({capacity}, allocator));
}

Status read_one(const UnreadTensor& tensor, const Reading& reading, Allowance allowance,
                const Destination& destination, std::span<const Bytes> input) {
  const auto cost = tensor.cost(reading.dtype);
  TW_TRY(cost);
  Claim claim(destination, reading.dtype, tensor.shape());
  TW_TRY(claim.check());
  TW_TRY(charge(tensor, reading.dtype, *cost, allowance));

  const std::size_t size = memory_size(tensor.shape(), reading.dtype, *cost);
  if (reading.allocator != nullptr && destination.kind == Destination::Kind::tensor) {
    Memory& memory = TensorAccess::memory(*static_cast<Tensor*>(destination.object));
    if (capacity_of(memory) < size) {
      auto fresh = allocate_from(reading.allocator, size);
      TW_TRY(fresh);
      memory = std::move(*fresh);
    }
  }
  TW_TRY(claim.take(size, input));
  Filled filled{Bytes(claim.placement().data, size)};
  TW_TRY(tensor.fill(reading, claim.placement(), filled));
  claim.finish(filled.bytes, filled.offsets);
  return {};
}

}  // namespace tensorwire::detail::codec
