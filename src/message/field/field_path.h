#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "message/descriptors.h"

namespace tensorwire::detail::message {

/// One field on the way to a number field, or that field itself.
struct FieldStep {
  enum class Pick : std::uint8_t {
    whole,  // a singular field, or the values at the end
    index,
    every,
    key,  // the next step is the entry's value
  };

  const FieldDescriptor* field;
  std::uint32_t number;
  WireType wire_type;  // of one value
  Pick pick = Pick::whole;
  std::size_t index = 0;
  std::string key{};        // as MapKey::to_string gives it
  std::string key_field{};  // as an entry holds it
};

/// A path that has been checked against a message type.
struct FieldPath {
  static Result<FieldPath> resolve(const Descriptor& type, std::string_view path);

  const FieldStep& leaf() const { return steps.back(); }

  /// The text of the first `count` steps, with `rows` in place of each `[*]` that they reach.
  std::string text(std::size_t count, std::span<const std::size_t> rows) const;

  bool is_zigzag() const {
    const auto type = leaf().field->type();
    return type == FieldDescriptor::TYPE_SINT32 || type == FieldDescriptor::TYPE_SINT64;
  }

  std::vector<FieldStep> steps;
  DType dtype = DType::float32;
  std::size_t rank = 0;
};

}  // namespace tensorwire::detail::message
