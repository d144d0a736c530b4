#pragma once

#include <cstddef>

#include "codec/elements/element_sink.h"
#include "codec/wire/reader.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {

/// Which varints an element takes: those that fit `bits` as a signed or as an unsigned number, so
/// that Java's sign-extended bytes pass.
struct VarintFit {
  /// Whether a kernel makes this check as it decodes, and stops at a value that fails it.
  bool is_in_kernel() const { return is_int32 && bits >= 8; }

  /// Checks `varints`, which a kernel has decoded. They lie at `offset` in the input, and the first
  /// is value number `first_index`.
  Status check(Bytes varints, std::size_t offset, std::size_t first_index) const {
    if (bits == 0 || is_in_kernel()) return {};
    const std::size_t wide = simd::active().find_wide_varint(varints.data(), varints.size(), bits);
    return wide == varints.size() ? Status() : check_from(varints, wide, offset, first_index);
  }

  /// The same for one value.
  Status check(std::uint64_t value, std::size_t offset, std::size_t index) const;

  DType dtype = DType::int64;
  std::uint8_t bits = 0;        // 0 if every value is taken, by its low bits
  bool is_int32 = false;        // whether protobuf reads only the low 32 bits of the field
  bool can_be_lenient = false;  // whether the error points to that option

 private:
  Status check_from(Bytes varints, std::size_t wide, std::size_t offset,
                    std::size_t first_index) const;
};

/// Runs the varint kernels from each slice into a sink, whose units the varints become. Bools of
/// one byte come out as 0 or 1, which is BoolRule::clean.
class VarintDecoder {
 public:
  explicit VarintDecoder(ElementSink& sink, VarintFit fit = {});

  /// Takes a packed list, or one value. Varints that the sink has no room for are only counted.
  Status put(Reader run);

  /// The values met, surplus ones included.
  std::size_t found() const { return found_; }

 private:
  Status put_straddling(Reader& run);

  ElementSink& sink_;
  VarintFit fit_;
  int shift_;
  simd::DecodeVarints decode_;
  std::size_t found_ = 0;
};

/// Adds the number of varints in `run` to `count`, or says which is malformed.
Status count_varints(Reader run, std::size_t& count);

}  // namespace tensorwire::detail::codec
