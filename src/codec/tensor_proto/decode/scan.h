#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "codec/packed/varint_decoder.h"
#include "codec/tensor_proto/dialect.h"
#include "codec/wire/field.h"
#include "codec/wire/pieces.h"
#include "tensorwire/types/shape.h"

// The first step of decoding: read the tags, and note the dtype, the shape and where values lie.
namespace tensorwire::detail::codec {

/// One serialized tensor.
struct WireTensor {
  /// Several if a singular field was given more than once, since protobuf merges those.
  Pieces pieces;
  const DialectRules* rules;
  int depth_left;

  std::size_t offset() const { return pieces.empty() ? 0 : pieces.front().offset(); }

  /// Calls `use(field)`, which returns a Status, for each field of each piece.
  template <class Use>
  [[gnu::always_inline]] Status for_each_field(Use use) const {
    for (const Reader& piece : pieces) TW_TRY(codec::for_each_field(piece, depth_left, use));
    return {};
  }
};

/// Where the values of one field lie. A run is a packed list, an unpacked value or a string. Only
/// the first is kept, so that no input makes the scan allocate; the others are found again.
struct Runs {
  Reader first;
  std::uint32_t offset;  // of the first one's tag
  std::uint32_t count;
  std::uint32_t bytes;  // in all of them
  std::uint32_t last_size;
};

struct Scan {
  /// A known field that protobuf would set aside, because of its wire type.
  struct Misfit {
    const char* name = nullptr;
    WireType type = WireType::varint;
    std::uint32_t offset = 0;
  };

  std::uint32_t dtype_number = 0;
  std::uint32_t dtype_offset = 0;
  std::uint32_t shape_offset = 0;
  std::uint32_t seen = 0;  // a bit for each field number that has an entry in `runs`
  bool external = false;
  bool segmented = false;
  Misfit misfit;
  std::array<Runs, field_number_limit> runs;  // of fields that hold values, and of the name

  bool has(std::uint32_t number) const { return (seen >> number & 1) != 0; }
};

/// Refuses what protobuf refuses, except a bad varint in a run of values. Appends to `shape`.
Status scan_tensor(const WireTensor& wire, Scan& scan, Shape& shape);

/// Refuses all that protobuf refuses, for a tensor whose values are not wanted.
Status check_well_formed(const WireTensor& wire);

/// Calls `use(run)`, which returns a Status, for each run of a scanned field.
template <class Use>
Status for_each_run(const WireTensor& wire, std::uint32_t number, const Runs& runs, Use use) {
  if (runs.count <= 1) return runs.count == 0 ? Status() : use(runs.first);
  const FieldRule& rule = wire.rules->field(number);
  return wire.for_each_field([&](const Field& field) {
    return field.number == number && rule.accepts(field.type) ? use(field.value) : Status();
  });
}

/// The number of values in a scanned field of varints.
Result<std::size_t> count_values(const WireTensor& wire, std::uint32_t number, const Runs& runs);

/// Refuses a bad varint in any of the fields in the bit set `numbers`.
Status check_varints(const WireTensor& wire, const Scan& scan, std::uint32_t numbers);

}  // namespace tensorwire::detail::codec
