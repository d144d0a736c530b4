// One tensor of a 2 GiB model is changed, beside `cp` of that model. The files are in a folder that
// memory backs, so there is no disk to wait for.

#include <algorithm>
#include <fstream>

#include "memory_use.h"
#include "race.h"
#include "support/files.h"
#include "tensorwire/weights.h"
#include "weights/floor.h"
#include "weights/program.h"

namespace tensorwire::bench {
namespace {

namespace fs = std::filesystem;

// A protobuf message has to stay under 2 GiB.
constexpr int layers_to_update = 255;

Tensor layer_of(float value) {
  Tensor tensor = Tensor::allocate(DType::float32, {2048, 1024}).value();
  std::ranges::fill(tensor.values<float>().value(), value);
  return tensor;
}

std::string field_start(char tag, std::size_t size) {
  std::string start(1, tag);
  for (; size >= 0x80; size >>= 7) start += static_cast<char>(size | 0x80);
  return start + static_cast<char>(size);
}

// A ModelProto whose graph is these initializers, with no padding.
void write_onnx_model(const fs::path& path, const NamedTensors& model) {
  const auto options = [](const std::string& name) {
    return EncodeOptions{.dialect = Dialect::onnx, .name = name};
  };
  std::size_t graph_size = 0;
  for (const auto& [name, tensor] : model) {
    const std::size_t size = encoded_size(tensor, options(name)).value();
    graph_size += field_start('\x2a', size).size() + size;
  }
  std::ofstream file(path, std::ios::binary);
  file << "\x08\x0a" << field_start('\x3a', graph_size);
  for (const auto& [name, tensor] : model) {
    const std::string wire = encode(tensor, options(name)).value();
    file << field_start('\x2a', wire.size()) << wire;
  }
}

void race_updating(Race& race, const std::string& format) {
  const test::ScratchFolder folder("/dev/shm");
  const std::string name = "model." + format;
  const fs::path in = folder / "in";
  const fs::path out = folder / "out";
  create_directory(in);
  {
    const SharedTensor layer = layer_of(1);
    NamedTensors model;
    for (int i = 0; i < layers_to_update; ++i) model.set("layer_" + std::to_string(i), layer);
    if (format == "onnx") {
      write_onnx_model(in / name, model);
    } else {
      save_weights(in / name, model).value();
    }
  }
  NamedTensors changed;
  changed.set("layer_100", layer_of(2));

  const auto clear = [&] { remove_all(out); };
  const auto update = [&](std::size_t = 0) {
    create_directory(out);
    update_weights(in / name, out / name, changed).value();
  };
  const auto has = [&](const char* layer, float value) {
    const Tensor found = open_weights(out / name).value().read(layer).value();
    const Tensor expected = layer_of(value);
    require(std::ranges::equal(found.bytes(), expected.bytes()), "other values");
  };
  race.record("extra bytes", peak_memory(update));
  race.record("64 MiB", 64 << 20);
  clear();
  race.expect_within("ours", 1.3, "cp");
  race.expect_within("extra bytes", 1, "64 MiB");
  race.run({{"ours", update, [&] { has("layer_100", 2), has("layer_99", 1); }, clear, wall_time},
            {"cp", [&](std::size_t) { run_program({"cp", "-rT", in, out}); },
             [&] { has("layer_100", 1); }, clear, wall_time}});
}

[[maybe_unused]] const bool has_update_rows = [] {
  for (const std::string format : {"safetensors", "onnx", "pb", "index", "npz"}) {
    add_row("update_weights, one tensor of 2 GiB/" + (format == "index" ? "checkpoint" : format), 3,
            [=](Race& race) { race_updating(race, format); });
  }
  return true;
}();

}  // namespace
}  // namespace tensorwire::bench
