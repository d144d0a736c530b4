#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "codec/elements/coding.h"
#include "codec/tensor_proto/decode/scan.h"
#include "core/tensor_access.h"
#include "io/byte_source.h"
#include "tensorwire/decode.h"

// The second step of decoding: check a scanned tensor against its dialect's rules and the limits.
namespace tensorwire::detail::codec {

/// All that filling needs. It borrows the wire's pieces and the options.
struct Plan {
  Plan(const WireTensor& tensor, const DecodeOptions& decode_options)
      : wire(tensor), options(&decode_options) {}

  WireTensor wire;
  const DecodeOptions* options;
  /// Whether fields of varints that will not be decoded are gone through for a malformed one.
  bool checks_unread_varints = true;

  // Set by describe.
  DType wire_dtype;
  Shape shape;
  std::size_t count;    // elements
  std::uint32_t field;  // the one that the values are read from
  Runs runs;            // of that field; none if the values are in another file
  bool external;
  /// Whether the caller has opened and checked the external data, so that check need not.
  bool is_external_open = false;

  // Set by check.
  DType dtype;                // after conversion
  std::size_t decoded_bytes;  // as Limits counts them
  std::size_t fill_bytes;     // as Limits counts them; for varints, at most that

  const DialectRules& rules() const { return *wire.rules; }
  const FieldRule& field_rule() const { return rules().field(field); }
  bool is_raw() const { return field == rules().raw_field; }

  /// The bytes or typed values, before any unpacking, that stand for all the elements.
  std::size_t unit_count() const {
    const std::size_t per_unit = rules().elements_per_unit(wire_dtype);
    return per_unit == 1 ? count : (count + per_unit - 1) / per_unit;
  }

  /// The size of the values in a raw field or a file.
  std::size_t raw_size() const {
    return saturating_multiply(unit_count(), traits(wire_dtype).size);
  }

  /// Whether the values lie end to end, in one run or in a file, and none is implied.
  bool is_stored_array() const {
    if (wire_dtype == DType::string || field_rule().role == Role::varints) return false;
    return external || (runs.count == 1 && runs.bytes == raw_size());
  }

  Coding coding() const {
    Coding found{wire_dtype};
    if (!traits(wire_dtype).is_sub_byte()) return found;
    found.per_unit = static_cast<std::uint8_t>(rules().elements_per_unit(wire_dtype));
    if (wire_dtype != DType::boolean) return found;
    if (rules().bools_are_integers) {
      found.bools = BoolRule::nonzero;
      if (!is_raw()) found.unit_size = sizeof(std::int32_t);
    } else if (!is_raw()) {
      found.bools = BoolRule::clean;
    }
    return found;
  }

  Whereabouts whereabouts() const { return {runs.offset, runs.first.offset(), field_rule().name}; }

  /// The memory that fill needs.
  std::size_t memory_size() const {
    if (dtype != DType::string || decoded_bytes == SIZE_MAX) return decoded_bytes;
    return saturating_add(string_table_size(count), decoded_bytes - count * sizeof(std::size_t));
  }
};

/// Scans the tensor, and checks its dtype and shape.
Status describe(Plan& plan, Scan& scan);

/// Checks all else about a described tensor that can be known without filling, but the limits.
Status check(Plan& plan, const Scan& scan, std::optional<DType> convert_to);

/// Both of the above, converting as the options say.
Status make_plan(Plan& plan);

/// What inspect says of a described tensor.
TensorInfo info_of(const Plan& plan, const Scan& scan, std::optional<DType> convert_to);

/// Which varints the tensor's elements take.
VarintFit varint_fit_of(const Plan& plan);

/// Refuses a tensor of `found` varints, if that is too few or too many.
Status check_varint_count(const Plan& plan, std::size_t found);

/// The error for `found` values in the plan's typed field, if that is too few or too many.
[[gnu::cold]] Error wrong_count(const Plan& plan, std::size_t found);

}  // namespace tensorwire::detail::codec
