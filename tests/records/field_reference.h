#pragma once

#include <google/protobuf/message.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace tensorwire::test {

struct FieldComparison {
  std::string difference{};  // empty if there is none
  std::size_t values = 0;    // that were read alike
};

/// Judges decode_field and append_field on `wire` by protobuf's own parse, as a `prototype`, along
/// paths that the bytes themselves seed.
FieldComparison compare_fields(const std::string& wire, const google::protobuf::Message& prototype);

/// Well-formed bytes of a type, as no serializer would write them: runs that are split or unpacked,
/// messages in pieces, keys given twice, and oneofs that change their minds.
std::string random_numbers(const google::protobuf::Descriptor& type, std::uint64_t seed);

}  // namespace tensorwire::test
