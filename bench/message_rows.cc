#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <optional>

#include "memory_use.h"
#include "models.h"
#include "tensorwire/message.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/runtime.pb.h"
#include "tensorwire/saved_model.pb.h"
#include "workload.h"

namespace tensorwire::bench {
namespace {

template <class Use>
void for_each_tensor(const google::protobuf::RepeatedPtrField<proto::NodeDef>& nodes, Use& use) {
  for (const proto::NodeDef& node : nodes) {
    for (const auto& attribute : node.attr()) {
      if (attribute.second.has_tensor()) use(attribute.second.tensor());
    }
  }
}

template <class Use>
void for_each_tensor(const proto::GraphDef& graph, Use use) {
  for_each_tensor(graph.node(), use);
  for (const proto::FunctionDef& function : graph.library().function())
    for_each_tensor(function.node_def(), use);
}

template <class Use>
void for_each_tensor(const proto::SavedModel& model, Use use) {
  for (const proto::MetaGraphDef& meta : model.meta_graphs())
    for_each_tensor(meta.graph_def(), use);
}

template <class Use>
void for_each_tensor(const proto::onnx::ModelProto& model, Use use) {
  for (const proto::onnx::TensorProto& tensor : model.graph().initializer()) use(tensor);
}

template <class T>
Bytes bytes_in_field(const google::protobuf::RepeatedField<T>& field) {
  return bytes_in(std::span(field.data(), static_cast<std::size_t>(field.size())));
}

/// What the baseline copies. It is spared narrowing, repeating a last value, and rarer dtypes.
Bytes stored_values(const proto::TensorProto& tensor) {
  if (!tensor.tensor_content().empty()) return bytes_in(tensor.tensor_content());
  if (tensor.dtype() == proto::DT_FLOAT) return bytes_in_field(tensor.float_val());
  if (tensor.dtype() == proto::DT_INT64) return bytes_in_field(tensor.int64_val());
  return bytes_in_field(tensor.int_val());
}

Bytes stored_values(const proto::onnx::TensorProto& tensor) { return bytes_in(tensor.raw_data()); }

/// Sums hashes, because protobuf's maps keep no order.
struct Digest {
  void add(Bytes bytes) {
    ++tensors;
    sum +=
        std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  bool operator==(const Digest&) const = default;

  std::size_t tensors = 0;
  std::size_t sum = 0;
};

/// The baseline's result: each tensor in aligned memory.
class CopiedTensors {
 public:
  /// Each in memory of its own.
  template <class Model>
  void copy_from(const Model& model) {
    for_each_tensor(model, [&](const auto& tensor) {
      const Bytes values = stored_values(tensor);
      copy(values, blocks_.emplace_back(allocate_aligned(values.size())).get());
    });
  }

  /// All in one mapping.
  template <class Model>
  void copy_to_huge_pages(const Model& model) {
    const auto room_for = [](Bytes values) { return (values.size() + 63) / 64 * 64; };
    std::size_t size = 0;
    for_each_tensor(model, [&](const auto& tensor) { size += room_for(stored_values(tensor)); });
    std::byte* next = pages_.emplace(size).data();
    for_each_tensor(model, [&](const auto& tensor) {
      const Bytes values = stored_values(tensor);
      copy(values, std::exchange(next, next + room_for(values)));
    });
  }

  void clear() {
    copies_.clear();
    blocks_.clear();
    pages_.reset();
  }

  [[nodiscard]] Digest digest() const {
    Digest digest;
    for (const Bytes values : copies_) digest.add(values);
    return digest;
  }

 private:
  void copy(Bytes values, std::byte* to) {
    copies_.emplace_back(to, std::ranges::copy(values, to).out);
  }

  std::vector<Bytes> copies_;
  std::vector<AlignedBytes> blocks_;
  std::optional<HugePages> pages_;
};

/// Enough for all that is not a tensor's bytes, in any of the models.
constexpr std::size_t model_arena_size = 32 * mib;

/// A serialized model, and what protobuf finds in it.
template <class Model>
struct ModelInput {
  explicit ModelInput(std::string serialized) : wire(std::move(serialized)) {
    Model model;
    parse_with_protobuf(bytes_in(wire), model);
    for_each_tensor(model, [&](const auto& tensor) {
      const Tensor whole = from_proto(tensor).value();
      decoded.add(whole.bytes());
      stored.add(stored_values(tensor));
      tensor_bytes += whole.bytes().size();
    });
  }

  void verify(const TensorSet& tensors) const {
    Digest found;
    for (const TensorSet::Entry& entry : tensors) found.add(entry.tensor.bytes());
    require(found == decoded, "the tensors differ");
  }

  void verify(const CopiedTensors& copies) const {
    require(copies.digest() == stored, "the tensors differ");
  }

  std::string wire;
  Digest decoded;
  Digest stored;
  std::size_t tensor_bytes = 0;
};

std::string saved_model() {
  const char* path = std::getenv("TENSORWIRE_BENCH_SAVED_MODEL");
  if (path == nullptr) return graph_heavy_saved_model();
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "cannot open the SavedModel file");
  return {std::istreambuf_iterator<char>(file), {}};
}

void find_tensors_row(Race& race) {
  const ModelInput<proto::SavedModel> input(saved_model());
  std::vector<TensorRef> found;
  const auto ours = [&](std::size_t) {
    found = find_tensors(input.wire, *proto::SavedModel::descriptor()).value();
  };
  const auto verify = [&] {
    TensorSet tensors;
    for (const TensorRef& tensor : found) tensors.set(tensor.path, tensor.decode().value());
    input.verify(tensors);
  };
  proto::SavedModel reused;
  ReusedArena arena(model_arena_size);
  proto::SavedModel* model = nullptr;
  const auto verify_model = [&] {
    CopiedTensors copies;
    copies.copy_from(*model);
    input.verify(copies);
  };
  const auto parse_to = [&](proto::SavedModel& message) {
    model = &message;
    parse_with_protobuf(bytes_in(input.wire), message);
  };
  race.expect_faster("protobuf@plain", 5);
  race.run({{"ours", ours, verify},
            {"protobuf@plain", [&](std::size_t) { parse_to(reused); }, verify_model},
            {"protobuf@arena", [&](std::size_t) { parse_to(arena.fresh<proto::SavedModel>()); },
             verify_model}});
}

enum class Heap { warm, cold };

// On a warm heap the messages are reused, and freeing the last result is part of the work. A cold
// one is that of a program that loads its model once: each run has to get its pages from the
// system.
template <class Model>
void race_parse(Race& race, const ModelInput<Model>& input, Heap heap) {
  const std::vector<Bytes> slices = slices_of(bytes_in(input.wire));
  auto rest = std::make_unique<Model>();
  auto whole = std::make_unique<Model>();
  TensorSet tensors;
  CopiedTensors copies;
  ReusedArena arena(model_arena_size);
  const auto prepare = [&] {
    if (heap == Heap::warm) return;
    tensors = {};
    copies.clear();
    rest = std::make_unique<Model>();
    whole = std::make_unique<Model>();
    arena.fresh<Model>();
    release_free_memory();
  };
  const auto ours = [&](const char* name, Input wire) -> Contender {
    const auto run = [&, wire](std::size_t) { tensors = parse(wire, *rest).value(); };
    return {name, run, [&] { input.verify(tensors); }, prepare};
  };
  const auto protobuf = [&](const char* name, bool on_arena, bool huge_pages) -> Contender {
    const auto run = [&, on_arena, huge_pages](std::size_t) {
      copies.clear();
      Model& model = on_arena ? arena.fresh<Model>() : *whole;
      parse_with_protobuf(bytes_in(input.wire), model);
      huge_pages ? copies.copy_to_huge_pages(model) : copies.copy_from(model);
    };
    return {name, run, [&] { input.verify(copies); }, prepare};
  };
  std::vector contenders{ours("ours@plain", input.wire), ours("sliced", slices),
                         protobuf("protobuf@plain", false, false),
                         protobuf("protobuf@arena", true, false)};
  if (heap == Heap::cold) {
    contenders.push_back(protobuf("protobuf@arena and huge pages", true, true));
  } else {
    // What is left of the message can lie on an arena too.
    contenders.push_back(
        {"ours@arena",
         [&](std::size_t) { tensors = parse(input.wire, arena.fresh<Model>()).value(); },
         [&] { input.verify(tensors); }});
  }
  race.expect_within("sliced", slices_bound, "ours@plain");
  race.run(contenders);
}

// Loading again and again, where both sides keep the pages that they have.
void parse_again_row(Race& race) {
  const ModelInput<proto::onnx::ModelProto> input(large_onnx_model());
  proto::onnx::ModelProto rest;
  proto::onnx::ModelProto whole;
  TensorSet tensors;
  CopiedTensors copies;
  const auto protobuf = [&](std::size_t) {
    copies.clear();
    parse_with_protobuf(bytes_in(input.wire), whole);
    copies.copy_from(whole);
  };
  race.expect_nothing();
  race.run({{"ours", [&](std::size_t) { parse_into(input.wire, rest, tensors).value(); },
             [&] { input.verify(tensors); }},
            {"protobuf", protobuf, [&] { input.verify(copies); }}});
}

void parse_saved_model_row(Race& race) {
  race.expect_within("ours", 1.25, "protobuf");
  race_parse(race, ModelInput<proto::SavedModel>(saved_model()), Heap::warm);
}

template <class Model>
void parse_large_model_row(Race& race, std::string wire) {
  const ModelInput<Model> input(std::move(wire));
  race.expect_faster("protobuf@plain", 4);
  race.record("peak memory", peak_memory([&] {
                Model rest;
                parse(input.wire, rest).value();
              }));
  race.record("tensor size", input.tensor_bytes);
  race.expect_within("peak memory", 1.05, "tensor size");
  race_parse(race, input, Heap::cold);
}

void parse_without_tensors_row(Race& race) {
  const std::string wire = cost_graph();
  proto::CostGraphDef graph;
  const auto verify = [&] {
    require(graph.SerializeAsString() == wire, "the message differs");
    graph.Clear();
  };
  race.expect_within("ours", 1.03, "protobuf");
  race.run(
      {{"ours", [&](std::size_t) { parse(wire, graph).value(); }, verify},
       {"protobuf", [&](std::size_t) { parse_with_protobuf(bytes_in(wire), graph); }, verify}});
}

}  // namespace

void add_message_rows() {
  add_row("messages/find_tensors/graph-heavy SavedModel", 30, find_tensors_row);
  add_row("messages/parse/graph-heavy SavedModel", 30, parse_saved_model_row);
  add_row("messages/parse/256 MiB frozen graph", 5,
          [](Race& race) { parse_large_model_row<proto::GraphDef>(race, large_frozen_graph()); });
  add_row("messages/parse/256 MiB ONNX model", 5, [](Race& race) {
    parse_large_model_row<proto::onnx::ModelProto>(race, large_onnx_model());
  });
  add_row("messages/parse_into/256 MiB ONNX model, reused", 5, parse_again_row);
  add_row("messages/parse/a type with no tensor", 500, parse_without_tensors_row);
}

}  // namespace tensorwire::bench
