#include "tensorwire/types/shape.h"

#include <bit>

namespace tensorwire {

void Shape::push_back_on_heap(std::int64_t size) {
  // The capacity is the next power of two, so it need not be stored.
  if (std::has_single_bit(rank_)) {
    auto* grown = new std::int64_t[2 * rank_];
    std::copy(begin(), end(), grown);
    delete[] std::exchange(heap_, grown);
  }
  heap_[rank_++] = size;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t size : shape) {
    if (text.size() > 1) text += ',';
    text += std::to_string(size);
  }
  return text += ']';
}

}  // namespace tensorwire
