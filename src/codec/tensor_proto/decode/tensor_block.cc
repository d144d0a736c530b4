#include "codec/tensor_proto/decode/tensor_block.h"

#include <utility>

#include "codec/elements/cast.h"

namespace tensorwire::detail::codec {
namespace {

// A tensor's share of the block, which keeps the next one aligned.
std::size_t padded_size(const Plan& plan) {
  return round_up(plan.memory_size(), Tensor::alignment);
}

bool is_sole_owner(const std::shared_ptr<Memory>& block) {
  if (block.use_count() != 1) return false;
  // use_count orders nothing. Changing the count does, so other threads' last reads are then over.
  return std::shared_ptr<Memory>(block) != nullptr;
}

}  // namespace

Status TensorBlock::add(Plan& plan, const Scan& scan) {
  TW_TRY(check(plan, scan, conversion_in_message(plan.wire_dtype, options_.convert_to)));
  TW_TRY(budget_.charge(plan));
  size_ = saturating_add(size_, padded_size(plan));
  return {};
}

Status TensorBlock::take_memory(std::shared_ptr<Memory>& reused) {
  if (!is_sole_owner(reused) || capacity_of(*reused) < size_) {
    reused.reset();
    auto memory = allocate_memory(size_);
    TW_TRY(memory);
    reused = std::make_shared<Memory>(std::move(*memory));
  }
  next_ = reused->get();
  return {};
}

Status TensorBlock::fill_next(const Plan& plan, Filled& filled) {
  return fill(plan, std::exchange(next_, next_ + padded_size(plan)), filled);
}

}  // namespace tensorwire::detail::codec
