#pragma once

#include <cstddef>
#include <memory_resource>
#include <optional>
#include <span>

#include "codec/elements/allowance.h"
#include "codec/elements/claim.h"
#include "codec/tensor_proto/decode/fill.h"

namespace tensorwire::detail::codec {

/// What reading a tensor takes from the limits.
struct Cost {
  std::size_t decoded = 0;  // as Limits::max_decoded_bytes counts it
  std::size_t fill = 0;     // at most this much of that is not in the input
  std::size_t stored = 0;   // the bytes of the input that it is read from
  std::size_t offset = 0;   // of its values, for errors
};

/// How one call wants a tensor's values.
struct Reading {
  DType dtype;
  OutOfRange out_of_range = OutOfRange::error;
  unsigned threads = 1;
  /// Whether a checksum is verified even where that means reading more than was asked for.
  bool verify = true;
  /// Where new memory comes from; null for our own.
  std::pmr::memory_resource* allocator = nullptr;
};

/// A tensor that has been found, in a message, a request or a file, but not yet read. Threads may
/// share one. Its errors do not name it: whoever listed it knows its name, and adds that.
class UnreadTensor {
 public:
  virtual ~UnreadTensor() = default;

  virtual const Shape& shape() const = 0;

  /// What it costs to read the tensor as `dtype`, or the fault that prevents that. It does no I/O.
  virtual Result<Cost> cost(DType dtype) const = 0;

  /// Cost::fill exactly, which may take a pass over the values.
  virtual std::size_t exact_fill(const Cost& cost, DType /*dtype*/) const { return cost.fill; }

  /// Writes the values, once cost() has succeeded for the dtype. Strings need memory_size() bytes,
  /// contiguous and aligned, and set `filled`. For numbers `filled.bytes` is set already.
  virtual Status fill(const Reading& reading, const Placement& to, Filled& filled) const = 0;

  /// The unconverted values where they lie, or `not_viewable`. Any other error is a fault.
  virtual Result<SharedTensor> map(const Reading& reading) const;

 protected:
  UnreadTensor() = default;
  UnreadTensor(const UnreadTensor&) = default;
  UnreadTensor& operator=(const UnreadTensor&) = default;
};

/// The memory that UnreadTensor::fill needs.
std::size_t memory_size(const Shape& shape, DType dtype, const Cost& cost);

/// Takes a tensor's cost from the allowance.
Status charge(const UnreadTensor& tensor, DType dtype, const Cost& cost, Allowance& allowance);

/// As allocate_memory, from the user's allocator if there is one.
Result<Memory> allocate_from(std::pmr::memory_resource* allocator, std::size_t size);

/// Checks the destination and the limits, and reads one tensor. `input` is what the tensor lies in,
/// if that is the caller's memory.
Status read_one(const UnreadTensor& tensor, const Reading& reading, Allowance allowance,
                const Destination& destination, std::span<const Bytes> input = {});

}  // namespace tensorwire::detail::codec
