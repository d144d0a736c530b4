#include "grpc/transport/incoming.h"

#include <set>
#include <utility>

#include "core/named_access.h"

namespace tensorwire::detail::rpc {

std::size_t Incoming::block_size() const {
  std::size_t size = 0;
  for (std::size_t i = 0; i < count(); ++i) {
    size = saturating_add(size, round_up(memory_size(i), Tensor::alignment));
  }
  return size;
}

Status Incoming::decode(std::shared_ptr<Memory> block, NamedTensors& named) const {
  NamedAccess::whose(named) = found_.whose;
  std::byte* next = block->get();
  for (std::size_t i = 0; i < count(); ++i) {
    TensorView view;
    TW_TRY(fill(i, next, view));
    TensorAccess::whose(view) = found_.whose;
    named.set(name(i), SharedTensor(std::move(view), block));
    next += round_up(memory_size(i), Tensor::alignment);
  }
  NamedAccess::slab(named) = std::move(block);
  return {};
}

Status Incoming::decode_reusing(NamedTensors& named) const {
  if (count() == 0) return {};
  std::shared_ptr<Memory>& block = NamedAccess::slab(named);
  // use_count orders nothing. Changing the count does, so other threads' last reads are then over.
  const bool is_sole_owner = block.use_count() == 1 && std::shared_ptr<Memory>(block) != nullptr;
  if (!is_sole_owner || capacity_of(*block) < block_size()) {
    block.reset();
    auto memory = allocate_memory(block_size());
    TW_TRY(memory);
    block = std::make_shared<Memory>(std::move(*memory));
  }
  return decode(block, named);
}

std::vector<bool> Incoming::replaced_among(
    std::size_t count, const std::function<std::string_view(std::size_t)>& name) {
  std::vector<bool> replaced(count);
  if (count < 2) return replaced;
  std::set<std::string_view> later;
  for (std::size_t i = count; i-- != 0;) replaced[i] = !later.insert(name(i)).second;
  return replaced;
}

std::vector<TensorRef> Incoming::refs(const std::shared_ptr<const void>& owner) const {
  std::vector<TensorRef> refs;
  refs.reserve(count());
  for (std::size_t i = 0; i < count(); ++i) {
    refs.push_back(make_ref({owner, &found_}, i, path(i), name(i), info(i)));
  }
  return refs;
}

}  // namespace tensorwire::detail::rpc
