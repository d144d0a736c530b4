#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/status.h"
#include "tensorwire/types/input.h"

namespace tensorwire::detail::formats {

/// Inflates a stream that arrives in pieces, with ISA-L. Records and zip members both use it.
class Inflater {
 public:
  /// The header and the trailer around the deflated data. A zip member has none.
  enum class Wrapper : std::uint8_t { none, gzip, zlib };

  explicit Inflater(Wrapper wrapper);
  Inflater(Inflater&& other) noexcept;
  Inflater& operator=(Inflater&& other) noexcept;
  ~Inflater();

  /// Drops from `in` what it reads, and returns how much of `out`, which must not be empty, it
  /// wrote. That is 0 only if it needs more input, has ended, or has a fault. The bytes before a
  /// fault come first.
  std::size_t inflate(Bytes& in, std::span<std::byte> out);

  /// Whether the input so far is a whole stream, or several whole gzip members.
  bool has_ended() const;

  /// What is wrong with the stream, or null. Ask once inflate() has returned 0.
  const char* fault() const;

 private:
  class Stream;

  std::unique_ptr<Stream> stream_;
};

}  // namespace tensorwire::detail::formats
