#include "codec/elements/stored_array.h"

#include "codec/elements/element_sink.h"
#include "codec/elements/sub_byte.h"
#include "core/tensor_access.h"

namespace tensorwire::detail::codec {

Status StoredArray::read_part(Target target, const Placement& to, std::size_t first,
                              std::size_t count, Checksum* checksum, Underflow* parts) const {
  const std::size_t offset = where.first_value + coding.byte_size(first);
  ElementSink sink(coding, target, to, count, where, first, parts);
  if (checksum == nullptr) {
    TW_TRY(source->pour(offset, coding.byte_size(count), sink));
  } else {
    SummingSink summing(sink, *checksum);
    TW_TRY(source->pour(offset, coding.byte_size(count), summing));
  }
  return sink.flush();
}

Result<SharedTensor> StoredArray::map() const {
  const auto refuse = [&](const auto&... why) {
    return fail(ErrorCode::not_viewable, where.offset, why..., "; decode the tensor instead");
  };
  const DTypeTraits& type = traits(coding.dtype);
  const std::size_t size = byte_size();
  if (size != 0 && coding.per_unit != 1) {
    return refuse("several elements of ", coding.dtype, " share each byte");
  }
  if (size != 0 && (coding.big_endian || coding.zigzag)) {
    return refuse("the values are stored in another order");
  }

  auto mapping = size == 0 ? Mapping() : source->map(where.first_value, size);
  if (!mapping && mapping.error().code == ErrorCode::not_viewable) {
    return refuse(mapping.error().message);
  }
  TW_TRY(mapping);
  const Bytes bytes = mapping->bytes;
  if (!is_aligned(bytes.data(), type.alignment())) {
    return refuse("the values are not aligned to the ", type.alignment(), " bytes that ",
                  coding.dtype, " needs (EncodeOptions::align pads them)");
  }
  if (type.is_sub_byte()) {
    const std::size_t bad = find_bad_element(coding.dtype, bytes.data(), size);
    if (bad != size && coding.dtype == DType::boolean && coding.bools == BoolRule::strict) {
      return bad_bool(where, bad, bytes[bad]);
    }
    if (bad != size) return refuse("element ", bad, " is not as memory holds ", coding.dtype);
  }
  TensorView view;
  TensorAccess::point(view, coding.dtype, shape, bytes);
  if (mapping->is_file) return TensorAccess::mapped(std::move(view), std::move(mapping->owner));
  return SharedTensor(std::move(view), std::move(mapping->owner));
}

}  // namespace tensorwire::detail::codec
