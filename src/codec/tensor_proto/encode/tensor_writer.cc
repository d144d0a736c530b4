#include "codec/tensor_proto/encode/tensor_writer.h"

#include <algorithm>

#include "codec/wire/writer.h"

namespace tensorwire::detail {
namespace {

// Every dtype and padding field has a one-byte tag, and every dtype number takes one byte.
constexpr std::size_t small_field_size = 2;

bool has_shape_message(const DialectRules& rules) {
  return rules.field(rules.shape_field).role == Role::shape;
}

// Protobuf leaves out a size of 0.
std::size_t dim_message_size(std::int64_t size) {
  return size == 0 ? 0 : 1 + varint_size(static_cast<std::uint64_t>(size));
}

std::size_t shape_message_size(const Shape& shape) {
  std::size_t total = 0;
  for (const std::int64_t size : shape) total += field_size(dim_field, dim_message_size(size));
  return total;
}

std::size_t plain_shape_size(const DialectRules& rules, const Shape& shape) {
  if (has_shape_message(rules)) return field_size(rules.shape_field, shape_message_size(shape));
  std::size_t total = 0;
  for (const std::int64_t size : shape) total += 1 + varint_size(static_cast<std::uint64_t>(size));
  return total;
}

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
  const DialectRules& rules = values_.rules();
  const bool nested = has_shape_message(rules);
  if (nested) out = put_field_start(out, rules.shape_field, shape_message_size(values_.shape()));
  for (const std::int64_t size : values_.shape()) {
    if (nested) out = put_field_start(out, dim_field, dim_message_size(size));
    if (nested && size == 0) continue;
    out = put_varint_field(out, nested ? dim_size_field : rules.shape_field,
                           static_cast<std::uint64_t>(size));
  }
  return out;
}

// The padding repeats the dtype, or a field's default, ahead of any real value in the extras.
std::byte* TensorWriter::put_padding(std::byte* out) const {
  const DialectRules& rules = values_.rules();
  const std::uint64_t value =
      rules.padding_field == rules.dtype_field ? rules.type_of(values_.dtype()).number : 0;
  for (std::size_t left = padding_; left != 0;) {
    const std::size_t width = 1 + left % 2;
    out = put_varint(put_tag(out, rules.padding_field, WireType::varint), value, width);
    left -= 1 + width;
  }
  return out;
}

void TensorWriter::write(WireOutput& out, const std::shared_ptr<const void>& owner) const {
  const DialectRules& rules = values_.rules();
  std::byte* at = out.extend(values_offset_);
  if (rules.shape_field < rules.dtype_field) at = put_shape(at);
  at = put_varint_field(at, rules.dtype_field, rules.type_of(values_.dtype()).number);
  if (rules.shape_field > rules.dtype_field) at = put_shape(at);
  if (padding_ != 0) at = put_padding(at);
  at = put_text(at, extras_.before);
  if (values_.is_framed()) {
    put_varint(put_tag(at, values_.field(), WireType::bytes), values_.byte_size(), length_width_);
  }
  values_.write(out, owner);
  if (!extras_.after.empty()) out.append(bytes_of(extras_.after), nullptr);
}

Status check_message_size(std::size_t size) {
  if (size <= max_message_size) return {};
  return fail(ErrorCode::limit_exceeded, 0,
              "expected less than 2 GiB, the most that protobuf reads, found a message of ", size,
              " bytes");
}

}  // namespace tensorwire::detail
