#include "codec/tensor_proto/encode/value_writer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/elements/kernel_choice.h"
#include "codec/elements/sub_byte.h"
#include "codec/tensor_proto/encode/string_writer.h"
#include "codec/wire/writer.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

// Converted elements pass through a block that stays in the first-level cache.
constexpr std::size_t block_elements = Gather::longest_run;
using ElementBlock = std::array<std::byte, block_elements * traits(DType::complex128).size>;

}  // namespace

Form form_of(Encoding encoding, DType dtype) {
  switch (encoding) {
    case Encoding::raw: return Form::raw;
    case Encoding::typed: return Form::typed;
    case Encoding::compact: return Form::smallest;
    case Encoding::automatic:
    case Encoding::sparse:
    case Encoding::attribute: break;
  }
  return dtype == DType::string ? Form::typed : Form::raw;
}

Result<ValueWriter> ValueWriter::size(const TensorView& tensor, const DialectRules& rules,
                                      Form form, std::optional<Target> convert_to) {
  ValueWriter payload(tensor.shape(), rules, tensor.dtype(), convert_to);
  payload.tensor_ = &tensor;
  TW_TRY(payload.plan(form));
  return payload;
}

Result<ValueWriter> ValueWriter::size(Gather& elements, const DialectRules& rules, Form form,
                                      std::optional<Target> convert_to) {
  ValueWriter payload(elements.shape(), rules, elements.dtype(), convert_to);
  payload.gather_ = &elements;
  TW_TRY(payload.plan(form));
  return payload;
}

Status ValueWriter::plan(Form form) {
  if (cast_.changes()) TW_TRY(Cast::check(cast_.from(), cast_.target()));
  TW_TRY(check_dialect_has(*rules_, dtype()));
  TW_TRY(check_elements());

  const std::size_t count = shape().element_count();
  const bool can_be_raw = dtype() != DType::string || rules_->raw_holds_strings;
  if (form == Form::raw && can_be_raw) {
    choose(rules_->raw_field, count);
    return {};
  }
  const bool trims = (form == Form::trimmed || form == Form::smallest) && !rules_->exact_count;
  choose(rules_->type_of(dtype()).field, trims ? count_without_tail() : count);
  if (form == Form::smallest && can_be_raw) {
    ValueWriter raw = *this;
    raw.choose(rules_->raw_field, count);
    if (raw.framed_size() <= framed_size()) *this = raw;
  }
  return {};
}

// The elements from `first` on. A Gather gives at most a block of them.
const std::byte* ValueWriter::stored(std::size_t first, std::size_t count) const {
  if (gather_ != nullptr) return gather_->run(first, count);
  return tensor_->bytes().data() + first * traits(cast_.from()).size;
}

// The same, converted: in `block` if they change. They have been checked, so that cannot fail.
const std::byte* ValueWriter::converted(std::size_t first, std::size_t count,
                                        std::byte* block) const {
  if (!cast_.changes()) return stored(first, count);
  static_cast<void>(cast_.apply(stored(first, count), count, block, first));
  return block;
}

std::size_t ValueWriter::framed_size() const {
  return is_framed() ? field_size(field_, size_) : size_;
}

Status ValueWriter::check_elements() {
  if (gather_ != nullptr) {
    TW_TRY(gather_->check_sub_byte_elements());
    TW_TRY(gather_->look_ahead(cast_));
    return gather_->check(cast_);
  }
  TW_TRY(check_sub_byte_elements(cast_.from(), tensor_->bytes()));
  return cast_.changes() ? cast_.check_all(shape().element_count(), tensor_->bytes().data())
                         : Status();
}

// Calls `use(units, count)` for the elements to be written, converted and packed.
template <class Use>
void ValueWriter::for_each_block(Use use) const {
  const std::size_t per_unit = rules_->elements_per_unit(dtype());
  if (per_unit == 1 && !cast_.changes() && gather_ == nullptr) {
    use(tensor_->bytes().data(), count_);
    return;
  }
  alignas(64) ElementBlock block;
  alignas(64) std::array<std::byte, block_elements / 2> packed;
  for (std::size_t first = 0; first < count_; first += block_elements) {
    const std::size_t count = std::min(block_elements, count_ - first);
    const std::byte* const elements = converted(first, count, block.data());
    if (per_unit == 1) {
      use(elements, count);
    } else {
      pack_elements(dtype(), elements, count, packed.data());
      use(packed.data(), (count + per_unit - 1) / per_unit);
    }
  }
}

void ValueWriter::choose(std::uint32_t field, std::size_t count) {
  field_ = field;
  count_ = count;
  if (dtype() == DType::string) {
    size_ = strings_size(*tensor_, count, role() == Role::strings ? field : 0);
  } else if (role() == Role::varints) {
    const simd::VarintsSize size_of =
        simd::active().varints_size[varint_source(dtype(), rules_->elements_per_unit(dtype()))];
    size_ = 0;
    for_each_block([&](const std::byte* units, std::size_t n) { size_ += size_of(units, n); });
  } else {
    const std::size_t per_unit = rules_->elements_per_unit(dtype());
    size_ = per_unit == 1 ? count * traits(dtype()).size : (count + per_unit - 1) / per_unit;
  }
}

// Bits are compared, so that -0.0 is not 0.0 and a NaN is itself.
std::size_t ValueWriter::count_without_tail() const {
  if (dtype() == DType::string) return strings_without_tail(*tensor_);
  const std::size_t size = traits(dtype()).size;
  std::size_t end = shape().element_count();
  if (end == 0) return 0;

  alignas(64) ElementBlock block;
  std::array<std::byte, 16> last{};
  std::memcpy(last.data(), converted(end - 1, 1, block.data()), size);
  while (end != 0) {
    const std::size_t count = std::min(block_elements, end);
    const std::byte* const elements = converted(end - count, count, block.data());
    const bool all_last = std::memcmp(elements, last.data(), size) == 0 &&
                          std::memcmp(elements, elements + size, (count - 1) * size) == 0;
    for (std::size_t i = all_last ? 0 : count; i != 0; --i) {
      if (std::memcmp(elements + (i - 1) * size, last.data(), size) != 0)
        return end - count + i + 1;
    }
    end -= count;
  }
  return last == decltype(last){} ? 0 : 1;
}

void ValueWriter::write(WireOutput& out, const std::shared_ptr<const void>& owner) const {
  if (size_ == 0) return;
  if (dtype() == DType::string) {
    write_strings(*tensor_, count_, role() == Role::strings ? field_ : 0, size_, out, owner);
  } else if (role() == Role::varints) {
    const simd::EncodeVarints encode =
        simd::active().encode_varints[varint_source(dtype(), rules_->elements_per_unit(dtype()))];
    std::byte* const start = out.extend(size_);
    std::size_t done = 0;
    for_each_block([&](const std::byte* units, std::size_t count) {
      done += encode(units, count, start + done, size_ - done);
    });
  } else if (rules_->elements_per_unit(dtype()) != 1) {
    std::byte* at = out.extend(size_);
    for_each_block(
        [&](const std::byte* units, std::size_t count) { at = std::copy_n(units, count, at); });
  } else if (gather_ != nullptr) {
    static_cast<void>(gather_->copy(0, count_, cast_, out.extend(size_)));
  } else if (cast_.changes()) {
    converted(0, count_, out.extend(size_));
  } else {
    out.append(tensor_->bytes().first(size_), owner);
  }
}

}  // namespace tensorwire::detail::codec
