#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace tensorwire::test {

struct MessageComparison {
  std::string difference{};  // empty if there is none
  std::size_t tensors = 0;   // that were read alike
};

/// Judges find_tensors, parse and serialize on `wire` by protobuf's own parse, as a `prototype`.
MessageComparison compare_with_protobuf(const std::string& wire,
                                        const google::protobuf::Message& prototype);

}  // namespace tensorwire::test
