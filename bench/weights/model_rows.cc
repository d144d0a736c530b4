// Whole models, from a cached file. The floor is a pread of the file into fresh huge pages.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <random>
#include <thread>

#include "memory_use.h"
#include "race.h"
#include "support/checkpoint_writer.h"
#include "support/files.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/message.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/weights.h"
#include "weights/floor.h"

namespace tensorwire::bench {
namespace {

constexpr int model_rounds = 10;

NamedTensors random_model(std::size_t layers, const Shape& kernel) {
  std::mt19937 random(1);
  NamedTensors model;
  for (std::size_t layer = 0; layer < layers; ++layer) {
    for (const Shape& shape : {kernel, Shape{kernel[1]}}) {
      Tensor tensor = Tensor::allocate(DType::float32, shape).value();
      for (float& value : tensor.values<float>().value()) value = static_cast<float>(random());
      model.set("layer_" + std::to_string(layer) + (shape.rank() == 2 ? "/kernel" : "/bias"),
                std::move(tensor));
    }
  }
  return model;
}

NamedTensors large_model() { return random_model(100, {1310, 1024}); }

std::size_t size_of(const NamedTensors& model) {
  std::size_t size = 0;
  for (const auto& [name, tensor] : model) size += tensor.bytes().size();
  return size;
}

void require_same(const NamedTensors& found, const NamedTensors& model) {
  require(found.size() == model.size(), "another number of tensors");
  for (const auto& [name, tensor] : model) {
    require(std::ranges::equal(found.view(name).value().bytes(), tensor.bytes()), "other values");
  }
}

// As their own tools write them, with no padding.
std::string foreign_message(const NamedTensors& model, bool is_onnx) {
  proto::onnx::ModelProto onnx;
  onnx.set_ir_version(10);
  proto::GraphDef graph;
  TensorSet tensors;
  for (const auto& [name, tensor] : model) {
    const std::string index = std::to_string(graph.node_size());
    onnx.mutable_graph()->add_initializer()->set_name(name);
    proto::NodeDef& node = *graph.add_node();
    node.set_name(name);
    node.set_op("Const");
    tensors.set(
        is_onnx ? "graph.initializer[" + index + "]" : "node[" + index + "].attr[\"value\"].tensor",
        tensor);
  }
  return (is_onnx ? serialize(onnx, tensors) : serialize(graph, tensors)).value();
}

struct ModelFile {
  ModelFile(const NamedTensors& model, const std::string& format)
      : path(folder / ("model." + format)), data(path) {
    if (format == "checkpoint") {
      test::write_checkpoint(path, model);
      data += ".data-00000-of-00001";
    } else if (format == "onnx" || format == "graph") {
      folder.write("model." + format, foreign_message(model, format == "onnx"));
    } else {
      save_weights(path, model).value();
    }
    sync();
  }

  test::ScratchFolder folder;
  std::string path;
  std::string data;  // the file that holds the values
};

// A limit of 0 is none.
void race_loading(Race& race, const NamedTensors& model, const std::string& format, double limit) {
  const ModelFile file(model, format);
  Floor floor(file.data);
  NamedTensors loaded;
  const auto release = [&] {
    loaded = {};
    floor.release();
  };
  const auto loading = [&](const char* name, unsigned threads) -> Contender {
    return {name,
            [&, threads](std::size_t) {
              loaded = load_weights(file.path, {.threads = threads}).value();
            },
            [&] { require_same(loaded, model); }, release, wall_time};
  };
  race.record("tensor bytes", size_of(model));
  race.record("peak bytes", peak_memory([&] { loaded = load_weights(file.path).value(); }));
  if (limit == 0) {
    race.expect_nothing("floor");
  } else {
    race.expect_within("ours", limit, "floor");
    race.expect_within("peak bytes", 1.05, "tensor bytes");
    race.expect_within("two threads", 1 / 1.6, "ours");
  }
  race.run({loading("ours", 1), loading("two threads", 2), floor.contender(),
            floor.contender("floor on two threads", 2)});
}

void race_mapping(Race& race, const std::string& format) {
  const NamedTensors model = large_model();
  const ModelFile file(model, format);
  Floor floor(file.data);
  NamedTensors mapped;
  race.expect_within("ours", 0.02, "floor");
  race.expect_within("verified", 1, "floor");
  const auto mapping = [&](const char* name, bool verify) -> Contender {
    return {
        name,
        [&, verify](std::size_t) { mapped = map_weights(file.path, {.verify = verify}).value(); },
        [&] { require_same(mapped, model); }, [&] { mapped = {}; }, wall_time};
  };
  race.run({mapping("ours", false), mapping("verified", true), floor.contender()});
}

// In a folder that memory backs, there is no disk to wait for.
void race_saving(Race& race, const std::string& format) {
  const NamedTensors model = large_model();
  const test::ScratchFolder folder("/dev/shm");
  const std::filesystem::path path = folder / ("model." + format);
  const auto save = [&](std::size_t = 0) { save_weights(path, model).value(); };
  const auto clear = [&] { std::filesystem::remove(path); };
  race.record("extra bytes", peak_memory(save));
  race.record("16 MiB", 16 << 20);
  const std::string content = test::file_content(path);
  const auto write_once = [&](std::size_t) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    require(write(descriptor, content.data(), content.size()) == std::ssize(content),
            "a short write");
    close(descriptor);
  };
  const auto verify = [&] { require_same(map_weights(path).value(), model); };
  race.expect_within("ours", 1.15, "one write");
  race.expect_within("extra bytes", 1, "16 MiB");
  race.run({{"ours", save, verify, clear, wall_time},
            {"one write", write_once, verify, clear, wall_time}});
}

void race_opening(Race& race, const std::string& format) {
  const ModelFile many(random_model(50'000, {2, 2}), format);
  const ModelFile few(random_model(5'000, {2, 2}), format);
  std::size_t found = 0;
  const auto opening = [&](const char* name, const ModelFile& file,
                           std::size_t count) -> Contender {
    const auto run = [&](std::size_t) {
      const Weights weights = open_weights(file.path).value();
      found = 0;
      for (const WeightEntry& entry : weights.entries())
        found += weights.read(entry.name) ? 1U : 0U;
    };
    return {name, run, [&, count] { require(found == count, "a tensor is missing"); }};
  };
  race.expect_within("ours", 12, "a tenth");
  race.run({opening("ours", many, 100'000), opening("a tenth", few, 10'000)});
}

void add_model_rows() {
  for (const std::string format : {"safetensors", "onnx", "graph", "checkpoint", "npz"}) {
    const double limit = format == "npz" || format == "checkpoint" ? 1.3 : 1.1;
    add_row("load_weights, 512 MiB/" + format, model_rounds,
            [=](Race& race) { race_loading(race, large_model(), format, limit); });
    add_row("load_weights, 64 MiB in 2,000 tensors/" + format, model_rounds,
            [=](Race& race) { race_loading(race, random_model(1000, {128, 128}), format, 0); });
    add_row("open_weights, 100,000 tensors/" + format, 5,
            [=](Race& race) { race_opening(race, format); });
  }
  for (const std::string format : {"safetensors", "checkpoint", "npz", "pb"}) {
    add_row("map_weights, 512 MiB/" + format, 5, [=](Race& race) { race_mapping(race, format); });
  }
  for (const std::string format : {"safetensors", "npz", "pb"}) {
    add_row("save_weights, 512 MiB/" + format, 5, [=](Race& race) { race_saving(race, format); });
  }
}

}  // namespace
}  // namespace tensorwire::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  tensorwire::bench::add_model_rows();
  tensorwire::bench::add_ordinary_rows();
  benchmark::RunSpecifiedBenchmarks();
}
