#include "tensorwire/dtype.h"

#include "core/dtype_traits.h"

namespace tensorwire {

std::string_view to_string(DType dtype) noexcept { return detail::traits(dtype).name; }

std::optional<DType> parse_dtype(std::string_view name) noexcept {
  for (std::size_t i = 0; i < detail::dtype_count; ++i) {
    if (detail::dtype_table[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::size_t element_size(DType dtype) noexcept { return detail::traits(dtype).size; }

DType storage_dtype(DType dtype) noexcept { return detail::traits(dtype).storage; }

}  // namespace tensorwire
