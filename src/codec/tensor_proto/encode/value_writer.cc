#include "codec/tensor_proto/encode/value_writer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/elements/sub_byte.h"
#include "codec/tensor_proto/encode/string_writer.h"
#include "codec/wire/writer.h"
#include "simd/kernels.h"

namespace tensorwire::detail {
namespace {

// Converted elements pass through a block that stays in the first-level cache.
constexpr std::size_t block_elements = 1024;
using ElementBlock = std::array<std::byte, block_elements * traits(DType::complex128).size>;

std::size_t varint_source(const DialectRules& rules, DType dtype) {
  const bool is_signed =
      traits(dtype).family == Family::signed_integer && rules.elements_per_unit(dtype) == 1;
  using enum simd::VarintSource;
  switch (traits(dtype).size) {
    case 1: return static_cast<std::size_t>(is_signed ? int8 : uint8);
    case 2: return static_cast<std::size_t>(is_signed ? int16 : uint16);
    case 4: return static_cast<std::size_t>(is_signed ? int32 : uint32);
    default: return static_cast<std::size_t>(bits64);
  }
}

// The elements from `first` on, converted: where they lie if nothing changes, else in `block`.
// They have been checked, so the conversion cannot fail.
const std::byte* converted(const TensorView& tensor, const Cast& cast, std::size_t first,
                           std::size_t count, std::byte* block) {
  const std::byte* const in = tensor.bytes().data() + first * traits(tensor.dtype()).size;
  if (!cast.changes()) return in;
  static_cast<void>(cast.apply(in, count, block, first));
  return block;
}

}  // namespace

Form form_of(Encoding encoding, DType dtype) {
  switch (encoding) {
    case Encoding::raw: return Form::raw;
    case Encoding::typed: return Form::typed;
    case Encoding::compact: return Form::smallest;
    case Encoding::automatic: break;
  }
  return dtype == DType::string ? Form::typed : Form::raw;
}

ValueWriter::ValueWriter(const TensorView& tensor, const DialectRules& rules, DType dtype)
    : tensor_(&tensor), rules_(&rules), cast_(tensor.dtype(), dtype) {}

Result<ValueWriter> ValueWriter::size(const TensorView& tensor, const DialectRules& rules,
                                      Form form, std::optional<DType> convert_to) {
  const DType dtype = convert_to.value_or(tensor.dtype());
  if (dtype != tensor.dtype()) TW_TRY(Cast::check(tensor.dtype(), dtype));
  TW_TRY(check_dialect_has(rules, dtype));
  ValueWriter payload(tensor, rules, dtype);
  TW_TRY(payload.check_elements());

  const std::size_t count = tensor.shape().element_count();
  const bool can_be_raw = dtype != DType::string || rules.raw_holds_strings;
  if (form == Form::raw && can_be_raw) {
    payload.choose(rules.raw_field, count);
    return payload;
  }
  const bool trims = (form == Form::trimmed || form == Form::smallest) && !rules.exact_count;
  payload.choose(rules.type_of(dtype).field, trims ? payload.count_without_tail() : count);
  if (form == Form::smallest && can_be_raw) {
    ValueWriter raw = payload;
    raw.choose(rules.raw_field, count);
    if (raw.framed_size() <= payload.framed_size()) return raw;
  }
  return payload;
}

std::size_t ValueWriter::framed_size() const {
  return is_framed() ? field_size(field_, size_) : size_;
}

Status ValueWriter::check_elements() const {
  const DType from = cast_.from();
  const Bytes bytes = tensor_->bytes();
  if (traits(from).is_sub_byte()) {
    const std::size_t bad = find_bad_element(from, bytes.data(), bytes.size());
    if (bad != bytes.size()) {
      return fail(ErrorCode::invalid_tensor, 0, "expected elements of ", from, ", found the byte ",
                  static_cast<int>(bytes[bad]), " at element ", bad);
    }
  }
  if (!cast_.can_fail()) return {};
  const std::size_t count = bytes.size() / traits(from).size;
  alignas(64) ElementBlock block;
  for (std::size_t first = 0; first < count; first += block_elements) {
    TW_TRY(cast_.apply(bytes.data() + first * traits(from).size,
                       std::min(block_elements, count - first), block.data(), first));
  }
  return {};
}

// Calls `use(units, count)` for the elements to be written, converted and packed.
template <class Use>
void ValueWriter::for_each_block(Use use) const {
  const std::size_t per_unit = rules_->elements_per_unit(dtype());
  if (per_unit == 1 && !cast_.changes()) {
    use(tensor_->bytes().data(), count_);
    return;
  }
  alignas(64) ElementBlock block;
  alignas(64) std::array<std::byte, block_elements / 2> packed;
  for (std::size_t first = 0; first < count_; first += block_elements) {
    const std::size_t count = std::min(block_elements, count_ - first);
    const std::byte* const elements = converted(*tensor_, cast_, first, count, block.data());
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
    const simd::VarintsSize size_of = simd::active().varints_size[varint_source(*rules_, dtype())];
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
  std::size_t end = tensor_->shape().element_count();
  if (end == 0) return 0;

  alignas(64) ElementBlock block;
  std::array<std::byte, 16> last{};
  std::memcpy(last.data(), converted(*tensor_, cast_, end - 1, 1, block.data()), size);
  while (end != 0) {
    const std::size_t count = std::min(block_elements, end);
    const std::byte* const elements = converted(*tensor_, cast_, end - count, count, block.data());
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
        simd::active().encode_varints[varint_source(*rules_, dtype())];
    std::byte* const start = out.extend(size_);
    std::size_t done = 0;
    for_each_block([&](const std::byte* units, std::size_t count) {
      done += encode(units, count, start + done, size_ - done);
    });
  } else if (rules_->elements_per_unit(dtype()) != 1) {
    std::byte* at = out.extend(size_);
    for_each_block(
        [&](const std::byte* units, std::size_t count) { at = std::copy_n(units, count, at); });
  } else if (cast_.changes()) {
    converted(*tensor_, cast_, 0, count_, out.extend(size_));
  } else {
    out.append(tensor_->bytes().first(size_), owner);
  }
}

}  // namespace tensorwire::detail
