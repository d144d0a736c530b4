#pragma once

#include <cstddef>

#include "codec/elements/element_sink.h"
#include "codec/wire/reader.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {

/// Runs the varint kernels from each slice into a sink, whose units the varints become. Bools of
/// one byte come out as 0 or 1, which is BoolRule::clean.
class VarintDecoder {
 public:
  explicit VarintDecoder(ElementSink& sink);

  /// Takes a packed list, or one value. Varints that the sink has no room for are only counted.
  Status put(Reader run);

  /// The values met, surplus ones included.
  std::size_t found() const { return found_; }

 private:
  Status put_straddling(Reader& run);

  ElementSink& sink_;
  int shift_;
  simd::DecodeVarints decode_;
  std::size_t found_ = 0;
};

/// Adds the number of varints in `run` to `count`, or says which is malformed.
Status count_varints(Reader run, std::size_t& count);

}  // namespace tensorwire::detail::codec
