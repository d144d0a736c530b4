#include <algorithm>
#include <cstring>

#include "codec/packed/varint_run.h"
#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "core/dtype_traits.h"
#include "core/memory.h"
#include "message/field/field_path.h"
#include "message/path.h"
#include "message/wire_numbers.h"
#include "tensorwire/field.h"

namespace tensorwire {
namespace detail::message {
namespace {

template <class T>
void zigzag_in_place(Tensor& tensor) {
  const std::span<T> values = *tensor.values<T>();
  for (T& value : values) value = static_cast<T>(to_zigzag(value));
}

// Sizes every nested field in one pass, and writes them in a second.
class FieldAppender {
 public:
  FieldAppender(const FieldPath& path, const TensorView& values, OutOfRange out_of_range)
      : path_(path),
        out_of_range_(out_of_range),
        leaf_(path.leaf()),
        shape_(values.shape()),
        values_(&values),
        width_(traits(path.dtype).size),
        // A zigzag value has no sign to extend.
        varints_(path.is_zigzag() && width_ == 4 ? DType::uint32 : path.dtype) {}

  Status append_to(std::string& wire) {
    TW_TRY(check_shape());
    TW_TRY(make_wire_values(Bytes(bytes_of(wire))));
    TW_TRY(check_enum_values());
    next_ = values_->bytes().data();
    const std::size_t size = measure(0, 0);
    TW_TRY(check_message_size(saturating_add(wire.size(), size)));
    wire.reserve(wire.size() + size);
    next_ = values_->bytes().data();
    write(0, 0, wire);
    return {};
  }

 private:
  Status check_shape() {
    if (std::ranges::find(path_.steps, FieldStep::Pick::index, &FieldStep::pick) !=
        path_.steps.end()) {
      return fail(ErrorCode::unsupported, 0,
                  "appended bytes cannot reach an element by its index; use [*] to add elements");
    }
    const bool repeated = leaf_.field->is_repeated();
    if (repeated && path_.rank == 1) shape_ = Shape{shape_.element_count()};
    if (shape_.rank() != path_.rank) {
      return fail(ErrorCode::type_mismatch, 0, "expected a tensor of rank ", path_.rank,
                  ", found one of shape ", shape_);
    }
    // A shape with no elements can still ask for any number of empty rows.
    std::size_t rows = 1;
    for (std::size_t axis = 0; axis + (repeated ? 1 : 0) < shape_.rank(); ++axis) {
      rows = saturating_multiply(rows, static_cast<std::size_t>(shape_[axis]));
      TW_TRY(check_message_size(saturating_multiply(rows, 2)));
    }
    row_count_ = repeated ? static_cast<std::size_t>(shape_[shape_.rank() - 1]) : 1;
    return {};
  }

  // Values that lie in the string itself would move when it grows.
  Status make_wire_values(Bytes wire) {
    if (values_->dtype() == path_.dtype && !path_.is_zigzag() &&
        !overlaps({&wire, 1}, values_->bytes())) {
      return {};
    }
    auto converted = convert(*values_, path_.dtype, out_of_range_);
    TW_TRY(converted);
    converted_ = std::move(*converted);
    values_ = &converted_.view();
    if (!path_.is_zigzag()) return {};
    width_ == 4 ? zigzag_in_place<std::int32_t>(converted_)
                : zigzag_in_place<std::int64_t>(converted_);
    return {};
  }

  Status check_enum_values() const {
    if (!is_closed_enum(*leaf_.field)) return {};
    for (std::size_t i = 0; i < shape_.element_count(); ++i) {
      std::int32_t value = 0;
      std::memcpy(&value, values_->bytes().data() + i * sizeof value, sizeof value);
      if (takes_value(*leaf_.field, static_cast<std::uint32_t>(value))) continue;
      return fail(ErrorCode::lossy, 0, "the enum has no number ", value,
                  ", so a reader would set element ", i, " aside");
    }
    return {};
  }

  std::size_t copies_at(const FieldStep& step, std::size_t& axis) const {
    return step.pick == FieldStep::Pick::every ? static_cast<std::size_t>(shape_[axis++]) : 1;
  }

  bool is_packed() const { return leaf_.field->is_packed(); }

  std::size_t measure(std::size_t level, std::size_t axis) {
    const FieldStep& step = path_.steps[level];
    if (&step == &leaf_) {
      const std::byte* const row = std::exchange(next_, next_ + row_count_ * width_);
      if (row_count_ == 0) return 0;
      const bool fixed = step.wire_type != WireType::varint;
      const std::size_t size =
          sizes_.emplace_back(fixed ? row_count_ * width_ : varints_.size(row, row_count_));
      return is_packed() ? field_size(step.number, size)
                         : size + row_count_ * tag_size(step.number);
    }
    std::size_t total = 0;
    for (std::size_t left = copies_at(step, axis); left != 0; --left) {
      const std::size_t place = sizes_.size();
      sizes_.emplace_back();
      const std::size_t size = step.key_field.size() + measure(level + 1, axis);
      sizes_[place] = size;
      total += step.wire_type == WireType::group ? size + 2 * tag_size(step.number)
                                                 : field_size(step.number, size);
    }
    return total;
  }

  void write(std::size_t level, std::size_t axis, std::string& wire) {
    const FieldStep& step = path_.steps[level];
    if (&step == &leaf_) return write_row(wire);
    const auto append_tag = [&](WireType type) {
      put_tag(extend(wire, tag_size(step.number)), step.number, type);
    };
    for (std::size_t left = copies_at(step, axis); left != 0; --left) {
      const std::size_t size = sizes_[next_size_++];
      const bool is_group = step.wire_type == WireType::group;
      is_group ? append_tag(WireType::group)
               : append_tag_and_varint(wire, step.number, WireType::bytes, size);
      wire += step.key_field;
      write(level + 1, axis, wire);
      if (is_group) append_tag(WireType::end_group);
    }
  }

  void write_row(std::string& wire) {
    const std::byte* row = std::exchange(next_, next_ + row_count_ * width_);
    if (row_count_ == 0) return;
    const std::size_t size = sizes_[next_size_++];
    const bool fixed = leaf_.wire_type != WireType::varint;
    if (is_packed()) {
      append_tag_and_varint(wire, leaf_.number, WireType::bytes, size);
      if (fixed) {
        wire.append(reinterpret_cast<const char*>(row), size);
      } else {
        varints_.encode(row, row_count_, extend(wire, size), size);
      }
      return;
    }
    std::byte* out = extend(wire, size + row_count_ * tag_size(leaf_.number));
    for (std::size_t i = 0; i < row_count_; ++i, row += width_) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, row, width_);
      if (path_.dtype == DType::int32 && !path_.is_zigzag()) {
        bits = static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(bits)});
      }
      out = put_number(put_tag(out, leaf_.number, leaf_.wire_type), leaf_.wire_type, bits);
    }
  }

  static std::byte* extend(std::string& wire, std::size_t size) {
    wire.append(size, '\0');
    return reinterpret_cast<std::byte*>(wire.data() + wire.size() - size);
  }

  const FieldPath& path_;
  OutOfRange out_of_range_;
  const FieldStep& leaf_;
  Shape shape_;
  const TensorView* values_;
  Tensor converted_;
  std::size_t width_;
  VarintEncoder varints_;
  std::size_t row_count_ = 0;        // values in each row
  const std::byte* next_ = nullptr;  // row
  std::vector<std::size_t> sizes_;   // of each message and each row, in the order of writing
  std::size_t next_size_ = 0;
};

}  // namespace
}  // namespace detail::message

using namespace detail::message;

Result<void> append_field(std::string& wire, const google::protobuf::Descriptor& type,
                          std::string_view path, TensorView values, OutOfRange out_of_range) {
  return guarded([&]() -> Result<void> {
    const auto resolved = FieldPath::resolve(type, path);
    TW_TRY(resolved);
    auto appended = FieldAppender(*resolved, values, out_of_range).append_to(wire);
    if (!appended) return at_path(path, std::move(appended).error());
    return {};
  });
}

}  // namespace tensorwire
