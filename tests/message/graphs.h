#pragma once

#include <string>
#include <vector>

#include "support/assertions.h"
#include "support/wire.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/message.h"

namespace tensorwire::test {

inline std::string map_entry(std::uint32_t number, std::string_view key, std::string_view value) {
  return bytes_field(number, bytes_field(1, key) + bytes_field(2, value));
}

/// One node of a GraphDef, as a field of it.
inline std::string const_node(std::string_view name, std::string_view tensor) {
  return bytes_field(1, bytes_field(1, name) + bytes_field(2, "Const") +
                            map_entry(5, "value", bytes_field(8, tensor)));
}

inline std::string value_path(int node) {
  return "node[" + std::to_string(node) + "].attr[\"value\"].tensor";
}

inline proto::TensorProto& value_of(proto::GraphDef& graph, int node) {
  return *graph.mutable_node(node)->mutable_attr()->at("value").mutable_tensor();
}

inline SharedTensor floats(const std::vector<float>& values) {
  return decode(tf_floats(values)).value();
}

inline std::vector<std::string> paths_of(const TensorSet& tensors) {
  std::vector<std::string> paths;
  for (const auto& entry : tensors) paths.push_back(entry.path);
  return paths;
}

}  // namespace tensorwire::test
