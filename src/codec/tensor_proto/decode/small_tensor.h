#pragma once

#include <cstddef>
#include <span>

#include "codec/elements/kernel_choice.h"
#include "codec/tensor_proto/decode/usual_form.h"
#include "core/memory.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {

/// A short way through scan, check and fill for a small tensor in the usual form, whose values are
/// all on the wire and need no conversion. A call is mostly overhead for these, and they are most
/// tensors. On false, decoding starts over the general way, which finds any error.
class SmallTensor {
 public:
  /// Appends to `shape`, even on false.
  [[gnu::always_inline]] bool read(const Input& input, const DecodeOptions& options, Shape& shape) {
    const std::span<const Bytes> slices = input.slices();
    if (slices.size() != 1 || slices[0].size() > max_wire_size) return false;
    wire_ = slices[0];
    const DialectRules& rules = rules_of(options.dialect);
    if (!read_usual_form(wire_, rules, options.limits.max_depth, form_, shape)) return false;

    const TypeRule& type = rules.type_numbered(form_.dtype_number);
    dtype_ = type.dtype;
    const DTypeTraits& element = traits(dtype_);
    if (type.number == 0 || form_.count > form_.values.size() ||
        (form_.field != rules.raw_field && form_.field != type.field) ||
        options.convert_to.value_or(dtype_) != dtype_) {
      return false;
    }
    size_ = form_.count * element.size;
    has_varints_ = rules.field(form_.field).role == Role::varints;
    if (element.bits < 8 && !(dtype_ == DType::boolean && has_varints_)) return false;
    // Varints may prove too few, and the limit on repeats must not fail after fill() has written.
    return size_ <= options.limits.max_decoded_bytes &&
           (has_varints_ ? size_ <= options.limits.max_fill_bytes : size_ == form_.values.size());
  }

  DType dtype() const { return dtype_; }
  std::size_t byte_size() const { return size_; }

  /// Writes byte_size() bytes at the start of `out`, if they fit and are clear of the input.
  [[gnu::always_inline]] bool fill(std::span<std::byte> out) const {
    if (size_ > out.size() || overlaps({&wire_, 1}, out)) return false;
    if (!has_varints_) {
      simd::active().copy(form_.values.data(), size_, out.data());
      return true;
    }
    // Only ONNX, which is never in the usual form, has 32-bit elements in a wider field.
    const std::size_t size = traits(dtype_).size;
    const bool fitting = size <= 2 && dtype_ != DType::boolean;
    const simd::Progress done = varint_decoder(dtype_, size, fitting)(
        form_.values.data(), form_.values.size(), out.data(), form_.count);
    return done.values == form_.count && done.bytes == form_.values.size();
  }

 private:
  // Past this the gain is lost in the work on the values, which starting over would repeat.
  static constexpr std::size_t max_wire_size = 8192;

  Bytes wire_;
  UsualForm form_;
  DType dtype_;
  std::size_t size_;
  bool has_varints_;
};

}  // namespace tensorwire::detail::codec
