#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "codec/elements/cast.h"
#include "codec/elements/conversion/gather.h"
#include "codec/tensor_proto/dialect.h"
#include "codec/wire/wire_output.h"
#include "tensorwire/types/tensor_view.h"

namespace tensorwire::detail::codec {

enum class Form : std::uint8_t {
  raw,
  typed,
  trimmed,  // typed, less a repeated tail
  smallest,
};

Form form_of(Encoding encoding, DType dtype);

/// A tensor's values as one field will hold them: sized first, then written. It borrows the view.
class ValueWriter {
 public:
  /// Makes every check, so that writing cannot fail.
  static Result<ValueWriter> size(const TensorView& tensor, const DialectRules& rules, Form form,
                                  std::optional<Target> convert_to);

  /// The same for elements that do not lie in row-major order.
  static Result<ValueWriter> size(Gather& elements, const DialectRules& rules, Form form,
                                  std::optional<Target> convert_to);

  const DialectRules& rules() const { return *rules_; }
  DType dtype() const { return cast_.to(); }
  const Shape& shape() const { return *shape_; }
  std::uint32_t field() const { return field_; }

  /// Whether a tag and a length come before the bytes. Strings in their typed field bring their
  /// own, and no field is written for no values.
  bool is_framed() const {
    if (role() == Role::strings) return false;
    return size_ != 0 || (field_ == rules_->raw_field && rules_->raw_has_presence);
  }
  bool can_be_aligned() const { return field_ == rules_->raw_field && size_ != 0; }

  /// What write adds.
  std::size_t byte_size() const { return size_; }

  /// `owner`, if there is one, keeps the tensor's elements alive.
  void write(WireOutput& out, const std::shared_ptr<const void>& owner) const;

 private:
  ValueWriter(const Shape& shape, const DialectRules& rules, DType from, std::optional<Target> to)
      : shape_(&shape), rules_(&rules), cast_(from, to.value_or(from)) {}

  Status plan(Form form);
  const std::byte* stored(std::size_t first, std::size_t count) const;
  const std::byte* converted(std::size_t first, std::size_t count, std::byte* block) const;

  Role role() const { return rules_->field(field_).role; }
  std::size_t framed_size() const;
  Status check_elements();
  void choose(std::uint32_t field, std::size_t count);
  std::size_t count_without_tail() const;

  template <class Use>
  void for_each_block(Use use) const;

  const TensorView* tensor_ = nullptr;  // one of these two is set
  Gather* gather_ = nullptr;
  const Shape* shape_;
  const DialectRules* rules_;
  Cast cast_;
  std::uint32_t field_ = 0;
  std::size_t count_ = 0;  // elements that are written
  std::size_t size_ = 0;
};

}  // namespace tensorwire::detail::codec
