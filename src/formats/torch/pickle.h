#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "io/byte_source.h"

// A pickle is a program for a small stack machine. We follow its opcodes to see what they describe,
// and never call or import anything: a call becomes a value that says what would have been called.
namespace tensorwire::detail::formats {

struct PickleValue {
  using Id = std::uint32_t;

  enum class Kind : std::uint8_t {
    integer,     // `number`; a bool too, whose `text` is True or False
    text,        // `text`, for bytes too
    other,       // None, a float or a huge integer, spelled in `text` as far as that is easy
    global,      // `text` is a name such as collections.OrderedDict
    sequence,    // `items`, of a tuple, a list or a set
    dict,        // `entries`
    call,        // `items` are what is called, and its tuple of arguments
    persistent,  // `items` is an id of something that is stored outside the pickle
  };

  Kind kind;
  std::int64_t number = 0;
  std::string text{};
  std::vector<Id> items{};
  /// Keys and values by turns. A call has them if its result is filled as a dict is.
  std::vector<Id> entries{};
  /// What a call's result is given besides: its state, and anything that is appended to it.
  std::vector<Id> state{};
};

struct Pickle {
  /// Values refer to each other by place, so shared ones are there once, and there may be cycles.
  std::deque<PickleValue> values;
  PickleValue::Id root = 0;
  std::size_t end = 0;  // the offset after its last opcode

  const PickleValue& operator[](PickleValue::Id id) const { return values[id]; }
};

/// Reads the pickle that starts at `offset`. Its values may take `most_memory` bytes.
Result<Pickle> read_pickle(const ByteSource& source, std::size_t offset, std::size_t most_memory);

}  // namespace tensorwire::detail::formats
