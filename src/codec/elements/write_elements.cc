#include "codec/elements/write_elements.h"

#include <algorithm>
#include <vector>

#include "codec/elements/cast.h"
#include "codec/elements/sub_byte.h"

namespace tensorwire::detail::codec {

Status check_writable(const TensorView& tensor, Target target) {
  TW_TRY(Cast::check(tensor.dtype(), target));
  TW_TRY(check_sub_byte_elements(tensor.dtype(), tensor.bytes()));
  return Cast(tensor.dtype(), target)
      .check_all(tensor.shape().element_count(), tensor.bytes().data());
}

Status write_elements(const TensorView& tensor, const Coding& coding,
                      const std::function<Status(Bytes)>& sink, OutOfRange out_of_range) {
  Cast cast(tensor.dtype(), {coding.dtype, out_of_range});
  if (!cast.changes() && coding.per_unit == 1) return sink(tensor.bytes());

  const std::size_t count = tensor.shape().element_count();
  TW_TRY(cast.look_ahead(count, tensor.bytes().data()));
  const std::size_t step = std::min<std::size_t>(count, (256 << 10) / coding.unit_size);
  std::vector<std::byte> block(step * coding.unit_size);
  std::vector<std::byte> packed(coding.per_unit == 1 ? 0 : coding.byte_size(step));
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t size = std::min(step, count - first);
    TW_TRY(cast.apply(&tensor.bytes()[first * traits(tensor.dtype()).size], size, block.data(),
                      first));
    if (coding.per_unit != 1) pack_elements(coding.dtype, block.data(), size, packed.data());
    TW_TRY(sink(Bytes(coding.per_unit == 1 ? block : packed).first(coding.byte_size(size))));
  }
  return {};
}

}  // namespace tensorwire::detail::codec
