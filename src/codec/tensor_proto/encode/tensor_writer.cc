#include "codec/tensor_proto/encode/tensor_writer.h"

#include <algorithm>

#include "codec/tensor_proto/encode/plain_shape.h"
#include "codec/wire/writer.h"

namespace tensorwire::detail::codec {
namespace {

std::byte* put_text(std::byte* out, std::string_view text) {
  return std::ranges::copy(bytes_of(text), out).out;
}

}  // namespace

TensorWriter::TensorWriter(const ValueWriter& payload, const Extras& extras)
    : values_(payload), extras_(extras), length_width_(varint_size(payload.byte_size())) {
  const std::size_t shape =
      extras.shape ? extras.shape->size() : plain_shape_size(payload.rules(), payload.shape());
  const std::size_t frame = payload.is_framed() ? tag_size(payload.field()) + length_width_ : 0;
  values_offset_ = small_field_size + shape + extras.before.size() + frame;
}

void TensorWriter::align_at(std::size_t position) {
  if (!values_.can_be_aligned()) return;
  const std::size_t start = position + values_offset_;
  const std::size_t gap = round_up(start, Tensor::alignment) - start;
  // No field is one byte long, so that gap goes into the length, if the length can still grow.
  if (gap == 1 && length_width_ < max_varint32_size) {
    ++length_width_;
    ++values_offset_;
  } else {
    const std::size_t added = gap == 1 ? max_padding : gap;
    padding_ += added;
    values_offset_ += added;
  }
}

std::byte* TensorWriter::put_shape(std::byte* out) const {
  if (extras_.shape) return put_text(out, *extras_.shape);
  return put_plain_shape(out, values_.rules(), values_.shape());
}

// The padding repeats the dtype, or a field's default, ahead of any real value in the extras.
std::byte* put_padding(std::byte* out, std::size_t size, const DialectRules& rules, DType dtype) {
  const std::uint64_t value =
      rules.padding_field == rules.dtype_field ? rules.type_of(dtype).number : 0;
  for (std::size_t left = size; left != 0;) {
    const std::size_t width = 1 + left % 2;
    out = put_varint(put_tag(out, rules.padding_field, WireType::varint), value, width);
    left -= 1 + width;
  }
  return out;
}

void TensorWriter::write_header(WireOutput& out) const {
  const DialectRules& rules = values_.rules();
  std::byte* at = out.extend(values_offset_);
  if (rules.shape_field < rules.dtype_field) at = put_shape(at);
  at = put_varint_field(at, rules.dtype_field, rules.type_of(values_.dtype()).number);
  if (rules.shape_field > rules.dtype_field) at = put_shape(at);
  if (padding_ != 0) at = put_padding(at, padding_, rules, values_.dtype());
  at = put_text(at, extras_.before);
  if (values_.is_framed()) {
    put_varint(put_tag(at, values_.field(), WireType::bytes), values_.byte_size(), length_width_);
  }
}

void TensorWriter::write(WireOutput& out, const std::shared_ptr<const void>& owner) const {
  write_header(out);
  values_.write(out, owner);
  if (!extras_.after.empty()) out.append(bytes_of(extras_.after), nullptr);
}

Status check_message_size(std::size_t size) {
  if (size <= max_message_size) return {};
  return fail(ErrorCode::limit_exceeded, 0,
              "expected less than 2 GiB, the most that protobuf reads, found a message of ", size,
              " bytes");
}

}  // namespace tensorwire::detail::codec
