#pragma once

#include <memory>

#include "tensorwire/named_tensors.h"

namespace tensorwire::detail::core {

/// The library's way into NamedTensors, for readers that reuse its entries and its memory.
struct NamedAccess {
  static auto& tensors(NamedTensors& named) { return named.tensors_; }
  static Whose& whose(NamedTensors& named) { return named.whose_; }
  static std::shared_ptr<Memory>& slab(NamedTensors& named) { return named.slab_; }
};

}  // namespace tensorwire::detail::core
