// The models that people really have: many small tensors, external data, halves in varints, other
// dtypes than are wanted, PyTorch's files, and files that are not cached. And parts of one tensor.
#include <zlib.h>

#include "memory_use.h"
#include "support/files.h"
#include "support/wire.h"
#include "tensorwire/weights.h"
#include "weights/floor.h"
#include "weights/trained_model.h"

namespace tensorwire::bench {
namespace {

using test::bytes_field;
using test::number_field;

std::string_view chars_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string onnx_file(const NamedTensors& model, const test::ScratchFolder& folder,
                      bool is_external) {
  std::string graph = bytes_field(2, "model");
  std::string data;
  for (const auto& [name, tensor] : model) {
    const auto entry = [](const char* key, const std::string& value) {
      return bytes_field(13, bytes_field(1, key) + bytes_field(2, value));
    };
    std::string proto =
        test::onnx_header(1, {tensor.shape()[0], tensor.shape()[1]}) + bytes_field(8, name);
    if (is_external) {
      proto += entry("location", "data") + entry("offset", std::to_string(data.size())) +
               entry("length", std::to_string(tensor.bytes().size())) + number_field(14, 1);
      data += chars_of(tensor.bytes());
    } else {
      proto += bytes_field(9, chars_of(tensor.bytes()));
    }
    graph += bytes_field(5, proto);
  }
  folder.write("data", data);
  return folder.write("model.onnx", number_field(1, 10) + bytes_field(7, graph));
}

std::string typed_graph_file(const NamedTensors& model, const test::ScratchFolder& folder) {
  std::string graph;
  for (const auto& [name, tensor] : model) {
    const std::string value = bytes_field(8, encode(tensor, {.encoding = Encoding::typed}).value());
    graph += bytes_field(1, bytes_field(1, name) + bytes_field(2, "Const") +
                                bytes_field(5, bytes_field(1, "value") + bytes_field(2, value)));
  }
  return folder.write("model.pb", graph);
}

// A state dict of float32 matrices, as torch.save lays it out.
std::string torch_file(const NamedTensors& model, const test::ScratchFolder& folder) {
  const auto little = [](std::size_t value, std::size_t width) {
    return std::string(reinterpret_cast<const char*>(&value), width);
  };
  const auto text = [&](const std::string& value) { return 'X' + little(value.size(), 4) + value; };
  const auto integer = [&](std::int64_t value) {
    return 'J' + little(static_cast<std::size_t>(value), 4);
  };
  std::string file;
  std::string directory;
  std::size_t count = 0;
  const auto add = [&](const std::string& name, std::string_view content) {
    const std::size_t padding = 64 - (file.size() + 30 + name.size()) % 64;
    const std::string described =
        little(20, 2) + little(0, 8) +
        little(crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()), 4) +
        little(content.size(), 4) + little(content.size(), 4) + little(name.size(), 2);
    directory += "PK\1\2" + little(20, 2) + described + little(0, 8) + little(0, 4) +
                 little(file.size(), 4) + name;
    file.append("PK\3\4" + described + little(padding, 2) + name)
        .append(padding, '\0')
        .append(content);
    ++count;
  };
  std::string pickle = "\x80\x02}(";
  for (const auto& [name, tensor] : model) {
    const std::string key = std::to_string(count);
    const Shape& shape = tensor.shape();
    pickle += text(name) + "ctorch._utils\n_rebuild_tensor_v2\n((" + text("storage") +
              "ctorch\nFloatStorage\n" + text(key) + text("cpu") + integer(shape[0] * shape[1]) +
              "tQ" + integer(0) + integer(shape[0]) + integer(shape[1]) + "\x86" +
              integer(shape[1]) + integer(1) + "\x86\x89}tR";
    add("model/data/" + key, chars_of(tensor.bytes()));
  }
  add("model/data.pkl", pickle + "u.");
  const std::string end = "PK\5\6" + little(0, 4) + little(count, 2) + little(count, 2) +
                          little(directory.size(), 4) + little(file.size(), 4) + little(0, 2);
  return folder.write("model.pt", file.append(directory).append(end));
}

std::string file_of(const NamedTensors& model, const test::ScratchFolder& folder,
                    const std::string& form) {
  if (form == "onnx" || form == "external") return onnx_file(model, folder, form == "external");
  if (form == "half_val") return typed_graph_file(model, folder);
  if (form == "torch") return torch_file(model, folder);
  save_weights(folder / ("model." + form), model).value();
  return folder / ("model." + form);
}

struct OrdinaryModel {
  const char* title;
  const char* form;
  std::size_t count;
  std::int64_t rows;  // each has 128 elements
  DType stored;
  DType wanted;
  double target;
};

void race_ordinary(Race& race, const OrdinaryModel& kind) {
  const NamedTensors model = trained_model(kind.count, {kind.rows, 128}, kind.stored);
  const test::ScratchFolder folder;
  const std::string path = file_of(model, folder, kind.form);
  sync();
  const Tensor expected = convert(model.begin()->second, kind.wanted).value();
  Floor floor(kind.form == std::string("external") ? (folder / "data").native() : path,
              kind.count * expected.bytes().size());
  NamedTensors loaded;
  const auto verify = [&] {
    require(loaded.size() == model.size(), "another number of tensors");
    for (const auto& [name, tensor] : loaded)
      require(std::ranges::equal(tensor.bytes(), expected.bytes()), "other values");
  };
  const auto release = [&] {
    loaded = {};
    floor.release();
  };
  const auto load = [&](std::size_t) {
    loaded = load_weights(path, {{.convert_to = kind.wanted}}).value();
  };
  Contender lowest = floor.contender();
  lowest.now = thread_cpu_time;
  race.expect_within("ours", kind.target, "floor");
  race.run({{"ours", load, verify, release}, lowest});
}

// A block of rows of a 512 MiB table of bfloat16, read as float32.
void race_part(Race& race, const ReadOptions& options) {
  const test::ScratchFolder folder;
  const NamedTensors model = trained_model(1, {65'536, 4096}, DType::bfloat16);
  const Weights weights = open_weights(file_of(model, folder, "safetensors")).value();
  Tensor part;
  const auto read = [&](std::size_t = 0) {
    part = weights.read(model.begin()->first, options).value();
  };
  const std::size_t peak = peak_memory(read);
  race.record("peak bytes", peak);
  race.record("the part and 4 MiB", part.bytes().size() + (4 << 20));
  race.expect_within("peak bytes", 1, "the part and 4 MiB");

  Floor floor(folder.write("as_large", std::string(part.bytes().size() / 2, 'x')),
              part.bytes().size());
  sync();
  Contender lowest = floor.contender();
  lowest.now = thread_cpu_time;
  if (options.slice.size() == 1) {
    race.expect_within("ours", 1.5, "floor");
  } else {
    race.expect_nothing("floor");
  }
  const auto verify = [&] {
    const auto first = static_cast<std::size_t>(
        options.slice[0].begin * 4096 + (options.slice.size() == 1 ? 0 : options.slice[1].begin));
    require(
        part.values<float>().value()[0] == model.begin()->second.values<bfloat16>().value()[first],
        "other values");
  };
  race.run({{"ours", read, verify, [&] { part = {}; }}, lowest});
}

void race_uncached(Race& race) {
  const test::ScratchFolder folder;
  const NamedTensors model = trained_model(64, {8192, 128}, DType::float32);
  const std::string path = file_of(model, folder, "safetensors");
  sync();
  Floor floor(path, 0, O_DIRECT);
  NamedTensors loaded;
  const auto forget = [&] {
    loaded = {};
    const int descriptor = open(path.c_str(), O_RDONLY);
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    close(descriptor);
  };
  const auto loading = [&](const char* name, unsigned threads) -> Contender {
    return {
        name,
        [&, threads](std::size_t) { loaded = load_weights(path, {.threads = threads}).value(); },
        [&] { require(loaded.size() == model.size(), "another number of tensors"); }, forget,
        wall_time};
  };
  race.expect_nothing("O_DIRECT");
  race.expect_within("two threads", 1.1, "ours");
  race.run({loading("ours", 1), loading("two threads", 2), floor.contender("O_DIRECT")});
}

}  // namespace

void add_ordinary_rows() {
  using enum DType;
  static constexpr OrdinaryModel kinds[] = {
      {"safetensors, 3,000 tensors of 64 KiB", "safetensors", 3000, 128, float32, float32, 1.25},
      {"ONNX, 3,000 tensors of 64 KiB", "onnx", 3000, 128, float32, float32, 1.5},
      {"the same as external data", "external", 3000, 128, float32, float32, 1.5},
      {"frozen graph in half_val", "half_val", 64, 8192, float16, float16, 1.6},
      {"bfloat16 as float32", "safetensors", 64, 8192, bfloat16, float32, 1.4},
      {"float8 as bfloat16", "safetensors", 64, 16'384, float8_e4m3fn, bfloat16, 1.6},
      {"PyTorch state dict", "torch", 64, 8192, float32, float32, 1.3},
  };
  for (const OrdinaryModel& kind : kinds) {
    add_row(std::string("load_weights, ordinary models/") + kind.title, 10,
            [&kind](Race& race) { race_ordinary(race, kind); });
  }
  add_row("load_weights, not cached/safetensors", 5, race_uncached);
  const std::pair<const char*, std::vector<Range>> parts[] = {
      {"one row", {{30'000, 30'001}}},
      {"4,096 rows", {{30'000, 34'096}}},
      {"64 columns", {{0, 65'536}, {100, 164}}}};
  for (const auto& part : parts) {
    add_row(std::string("read, part of 512 MiB/") + part.first, 10,
            [slice = part.second](Race& race) { race_part(race, {DType::float32, slice}); });
  }
}

}  // namespace tensorwire::bench
