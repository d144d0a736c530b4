#pragma once

#include <google/protobuf/stubs/common.h>

#include <random>
#include <string>

#include "support/wire.h"

#if GOOGLE_PROTOBUF_VERSION < 4022000
#include <google/protobuf/stubs/logging.h>
#endif

namespace tensorwire::test {

/// Protobuf logs each string that is not UTF-8, and damaged input has many.
inline void silence_protobuf() {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  google::protobuf::SetLogHandler(nullptr);
#endif
}

/// A well-formed field with a number that tensors use, or nearly, and any wire type.
inline std::string random_field(std::mt19937_64& random) {
  const auto number = static_cast<std::uint32_t>(1 + random() % 28);
  std::string values;
  for (auto count = random() % 5; count > 0; --count) values += varint(random() >> random() % 64);
  switch (random() % 6) {
    case 0: return number_field(number, static_cast<std::int64_t>(random() % 32));
    case 1: return tag(number, 1) + raw<std::uint64_t>({random()});
    case 2: return tag(number, 5) + raw<std::uint32_t>({static_cast<std::uint32_t>(random())});
    case 3: return tag(number, 3) + number_field(1, 1) + tag(number, 4);
    case 4: return bytes_field(number, std::string(8 * (random() % 3), '\1'));
    default: return bytes_field(number, values);
  }
}

/// One small change, most often near the start, where the structure is.
inline void mutate(std::string& wire, std::mt19937_64& random) {
  const std::size_t span = random() % 2 == 0 ? std::min<std::size_t>(wire.size(), 24) : wire.size();
  const std::size_t at = random() % (span + 1);
  switch (at == wire.size() ? 0 : random() % 7) {
    case 0: wire += random_field(random); break;
    case 1: wire.insert(0, random_field(random)); break;
    case 2: wire[at] = static_cast<char>(wire[at] ^ 1 << random() % 8); break;
    case 3: wire[at] = static_cast<char>(random() % 32); break;
    case 4: wire.erase(at, 1); break;
    case 5: wire.resize(at); break;
    default: wire += wire.substr(at);
  }
}

}  // namespace tensorwire::test
