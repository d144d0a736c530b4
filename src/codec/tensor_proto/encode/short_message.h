#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "codec/elements/kernel_choice.h"
#include "codec/tensor_proto/encode/plain_shape.h"
#include "tensorwire/types/tensor_view.h"

namespace tensorwire::detail::codec {

/// A short way to encode a few plain numbers that need no check and no conversion. A call is mostly
/// overhead for these. Varints are written to the stack, which sizes them in the same pass.
class ShortMessage {
 public:
  /// On false, the tensor is for the general way, which finds any error. It is borrowed.
  [[gnu::always_inline]] bool prepare(const TensorView& tensor, const EncodeOptions& options) {
    const DType dtype = tensor.dtype();
    const DTypeTraits& element = traits(dtype);
    rules_ = &rules_of(options.dialect);
    const TypeRule& type = rules_->type_of(dtype);
    values_ = tensor.bytes();
    if (values_.empty() || values_.size() > most_values * element.size || element.bits < 8 ||
        type.number == 0 || options.encoding == Encoding::compact || options.convert_to ||
        options.align || !options.name.empty()) {
      return false;
    }
    shape_ = &tensor.shape();
    type_number_ = type.number;
    field_ = options.encoding == Encoding::typed ? type.field : rules_->raw_field;
    if (rules_->field(field_).role == Role::varints) {
      const std::size_t count = values_.size() >> std::countr_zero(element.size);
      values_ =
          Bytes(varints_.data(), simd::active().encode_varints[varint_source(dtype, 1)](
                                     values_.data(), count, varints_.data(), varints_.size()));
    }
    size_ =
        small_field_size + plain_shape_size(*rules_, *shape_) + field_size(field_, values_.size());
    return true;
  }

  std::size_t size() const { return size_; }

  [[gnu::always_inline]] void write(std::byte* out) const {
    const bool shape_is_first = rules_->shape_field < rules_->dtype_field;
    if (!shape_is_first) out = put_varint_field(out, rules_->dtype_field, type_number_);
    out = put_plain_shape(out, *rules_, *shape_);
    if (shape_is_first) out = put_varint_field(out, rules_->dtype_field, type_number_);
    simd::active().copy(values_.data(), values_.size(),
                        put_field_start(out, field_, values_.size()));
  }

 private:
  static constexpr std::size_t most_values = 512;

  const DialectRules* rules_;
  const Shape* shape_;
  Bytes values_;
  std::size_t size_;
  std::uint32_t type_number_;
  std::uint32_t field_;
  std::array<std::byte, simd::varints_room(most_values)> varints_;
};

}  // namespace tensorwire::detail::codec
