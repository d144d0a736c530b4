#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/many_tensors.h"

namespace tensorwire::detail::formats::safetensors {

/// What the JSON says, none of it checked against the file yet.
struct Header {
  struct Entry {
    std::string name;
    std::string dtype{};
    Shape shape{};
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  std::vector<Entry> entries;  // a name may repeat
  Metadata metadata;
};

Result<Header> parse_header(std::string_view json, std::size_t max_tensors);

/// The JSON parser's message, made printable.
std::string cause_of(const std::exception& json_problem);

}  // namespace tensorwire::detail::formats::safetensors
