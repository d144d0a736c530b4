#include "growth.h"

#include <memory>
#include <vector>

#include "tensorwire/eager.pb.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/message.h"
#include "tensorwire/serving.pb.h"

namespace tensorwire::bench {
namespace {

// The dtype and shape of an int64 vector, with no values.
std::string header(std::size_t count) {
  proto::TensorProto tensor;
  tensor.set_dtype(proto::DT_INT64);
  tensor.mutable_tensor_shape()->add_dim()->set_size(static_cast<std::int64_t>(count));
  return tensor.SerializeAsString();
}

std::string tiny_tensor() {
  return encode(Tensor::allocate(DType::float32, Shape{}).value()).value();
}

template <class Proto>
Work round_trip(std::string wire, int max_depth = Limits().max_depth) {
  return [wire = std::move(wire), max_depth] {
    Proto rest;
    const TensorSet tensors = parse(wire, rest, {.limits = {.max_depth = max_depth}}).value();
    serialize(rest, tensors).value();
  };
}

Work one_value_runs(std::size_t count) {
  return [wire = header(count) + times(count, nested(10, "\xac\x02"))] { decode(wire).value(); };
}

Work one_byte_slices(std::size_t count) {
  const auto wire = std::make_shared<const std::string>(
      nested(2, header(count / 2) + nested(10, times(count / 2, "\xac\x02"))));
  std::vector<Bytes> slices;
  slices.reserve(wire->size());
  for (const char& byte : *wire) slices.push_back(std::as_bytes(std::span(&byte, 1)));
  return [wire, slices = std::move(slices)] {
    proto::eager::QueueResponse rest;
    parse(slices, rest).value();
  };
}

Work tiny_tensors(std::size_t count) {
  return round_trip<proto::eager::QueueResponse>(times(count, nested(2, tiny_tensor())));
}

Work tiny_inputs(std::size_t count) {
  const std::string value = nested(2, tiny_tensor());
  std::string wire;
  for (std::size_t i = 0; i < count; ++i) wire += nested(2, nested(1, std::to_string(i)) + value);
  return round_trip<proto::serving::PredictRequest>(std::move(wire));
}

// Each level is three: an AttrValue, its function, and a map entry.
std::string deep_attribute(std::size_t levels) {
  std::string value = nested(8, tiny_tensor());
  for (; levels > 3; levels -= 3) value = nested(10, nested(2, nested(1, "k") + nested(2, value)));
  return nested(1, nested(5, nested(1, "k") + nested(2, value)));
}

Work deep_nodes(std::size_t count) {
  return round_trip<proto::GraphDef>(times(count, deep_attribute(93)));
}

Work deeper_nodes(std::size_t levels) {
  return round_trip<proto::GraphDef>(times(1000, deep_attribute(levels)), 1000);
}

Work deep_variants(std::size_t count) {
  std::string tensor = tiny_tensor();
  for (int level = 0; level < 45; ++level) tensor = "\x08\x15" + nested(15, nested(3, tensor));
  return round_trip<proto::eager::QueueResponse>(times(count, nested(2, tensor)));
}

// One node whose only tensor is a scalar, with much that protobuf merges or drops.
std::string node_of(const std::string& fields) { return nested(1, fields); }
std::string attribute_of(const std::string& value) {
  return nested(5, nested(1, "k") + nested(2, value));
}

Work parse_graph(std::string wire) {
  return [wire = std::move(wire)] {
    proto::GraphDef rest;
    if (parse(wire, rest).value().size() != 1) throw std::runtime_error("expected one tensor");
  };
}

Work empty_repeats(std::size_t count) {
  return parse_graph(node_of(attribute_of(nested(8, tiny_tensor()) + times(count, nested(8, "")))));
}

Work repeated_map_values(std::size_t count) {
  return parse_graph(
      node_of(nested(5, nested(2, nested(8, tiny_tensor())) + times(count, nested(2, "")))));
}

Work oneof_flips(std::size_t count) {
  return parse_graph(node_of(
      attribute_of(times(count / 2, nested(8, "") + "\x18\x01") + nested(8, tiny_tensor()))));
}

Work empty_map_entries(std::size_t count) {
  return parse_graph(node_of(attribute_of(nested(8, tiny_tensor())) + times(count, nested(5, ""))));
}

// Each TensorRef has its whole path, so past the fill limit they are refused.
Work under_a_long_key(std::size_t count) {
  const std::string list = nested(1, times(count, nested(8, tiny_tensor())));
  return [wire = node_of(nested(5, nested(1, std::string(200'000, 'k')) + nested(2, list)))] {
    const auto refs = find_tensors(wire, *proto::GraphDef::descriptor());
    if (!refs && refs.error().code != ErrorCode::limit_exceeded) refs.value();
  };
}

// In an order that is neither the set's nor its reverse.
template <bool erases>
Work each_of_a_set(std::size_t count) {
  std::string wire;
  for (std::size_t i = 0; i < count; ++i) {
    wire += node_of(nested(1, std::to_string(i)) + attribute_of(nested(8, tiny_tensor())));
  }
  proto::GraphDef rest;
  return [parsed = parse(wire, rest).value(), count] {
    TensorSet tensors = parsed;
    for (std::size_t i = 0; i < count; ++i) {
      const std::string name = std::to_string(i * 7919 % count);
      const bool found = erases ? tensors.erase("node[" + name + "].attr[\"k\"].tensor")
                                : tensors.find_by_name(name) != nullptr;
      if (!found) throw std::runtime_error("no tensor " + name);
    }
  };
}

}  // namespace
}  // namespace tensorwire::bench

int main() {
  using namespace tensorwire::bench;
  start_table();
  report("N one-value runs", 2'000'000, one_value_runs);
  report("N one-byte slices", 2'000'000, one_byte_slices);
  report("N tiny tensors in a list", 100'000, tiny_tensors);
  report("N tiny tensors in a map", 50'000, tiny_inputs);
  report("N nodes, each 93 levels deep", 2'000, deep_nodes);
  report("1,000 nodes, each N levels deep", 90, deeper_nodes);
  report("N variants, each 45 tensors deep", 500, deep_variants);
  report("N empty repeats of a tensor field", 10'000'000, empty_repeats);
  report("N empty repeats of a map entry's value", 10'000'000, repeated_map_values);
  report("N flips of a oneof", 10'000'000, oneof_flips);
  report("N empty map entries", 10'000'000, empty_map_entries);
  report("N tensors found under a 200 KB key", 1'000, under_a_long_key);
  report("`find_by_name` of each of N tensors", 40'000, each_of_a_set<false>);
  report("`erase` of each of N tensors", 40'000, each_of_a_set<true>);
}
