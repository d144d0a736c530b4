#include "tensorwire/types/dtype.h"

#include "core/dtype_traits.h"

namespace tensorwire {

using namespace detail::core;

std::string_view to_string(DType dtype) noexcept { return traits(dtype).name; }

std::optional<DType> parse_dtype(std::string_view name) noexcept {
  for (std::size_t i = 0; i < dtype_count; ++i) {
    if (dtype_table[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::size_t element_size(DType dtype) noexcept { return traits(dtype).size; }

DType storage_dtype(DType dtype) noexcept { return traits(dtype).storage; }

}  // namespace tensorwire
