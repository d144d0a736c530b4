#include <array>
#include <cstring>
#include <random>

#include "fuzz/targets.h"
#include "support/corpus.h"
#include "support/mutation.h"
#include "support/outcome.h"
#include "support/slices.h"
#include "tensorwire/weights.h"

// A fuzzer's inputs are too short to reach the code for large tensors and for threads. So here an
// input is a recipe, which seeds a large tensor, the file that it goes in, and the damage to that.
namespace tensorwire::test {
namespace {

constexpr Limits large_limits{.max_decoded_bytes = 1 << 26, .max_fill_bytes = 1 << 20};

Tensor large_tensor(std::mt19937_64& random) {
  constexpr std::array dtypes{DType::float32, DType::int64, DType::float16, DType::int8};
  const DType dtype = dtypes[random() % dtypes.size()];
  // Threads share a tensor from 4 MiB on. Those take long, so they are rare.
  const std::size_t bytes = (random() % 16 == 0 ? 4 << 20 : 1 << 14) + random() % (1 << 17);
  const std::size_t columns = 1 + random() % 300;
  Tensor tensor = Tensor::allocate(dtype, {bytes / element_size(dtype) / columns, columns}).value();
  // The pattern has varints of every length, and its odd size keeps the rows different.
  std::array<std::uint64_t, 257> pattern{};
  for (std::uint64_t& word : pattern) word = random() >> random() % 64;
  for (auto rest = tensor.bytes(); !rest.empty();) {
    const std::size_t size = std::min(rest.size(), sizeof(pattern));
    std::memcpy(rest.data(), pattern.data(), size);
    rest = rest.subspan(size);
  }
  return tensor;
}

std::string check_large_message(const Tensor& tensor, std::mt19937_64& random) {
  const Dialect dialect = random() % 2 == 0 ? Dialect::tensorflow : Dialect::onnx;
  const Encoding encoding = random() % 2 == 0 ? Encoding::typed : Encoding::raw;
  std::string wire = encode(tensor, {.dialect = dialect, .encoding = encoding}).value();
  const DecodeOptions options{.dialect = dialect, .limits = large_limits};
  if (outcome(decode(wire, options)) != identity(tensor)) return "a round trip changes it";
  mutate(wire, random);
  const Sliced sliced = Sliced::every(wire, 1000 + random() % 20000);
  if (outcome(decode(sliced.slices(), options)) != outcome(decode(wire, options))) {
    return "slices differ from the whole";
  }
  return "";
}

// Empty if the model is refused.
std::string loaded(const std::filesystem::path& path, unsigned threads) {
  const auto tensors = load_weights(path, {.decode = {.limits = large_limits}, .threads = threads});
  if (!tensors) return "";
  std::string all;
  for (const auto& [name, tensor] : *tensors) all += name + identity(tensor);
  return all;
}

std::string check_large_model(Tensor tensor, std::mt19937_64& random) {
  static const ScratchFolder folder;
  constexpr std::array names{"m.safetensors", "m.npz", "m.pb"};
  const std::string name = names[random() % names.size()];
  const std::string expected = "w" + identity(tensor);
  NamedTensors model;
  model.set("w", std::move(tensor));
  const std::filesystem::path path = folder.write(name, "");
  if (const auto saved = save_weights(path, model); !saved) return describe(saved.error());
  if (loaded(path, 3) != expected) return "a round trip changes " + name;

  std::string content = file_content(path);
  mutate(content, random);
  folder.write(name, content);
  return loaded(path, 3) == loaded(path, 1) ? "" : "threads change a damaged " + name;
}

std::string check_large(const std::string& recipe) {
  silence_protobuf();
  std::mt19937_64 random(std::hash<std::string>()(recipe));
  Tensor tensor = large_tensor(random);
  return random() % 2 == 0 ? check_large_message(tensor, random)
                           : check_large_model(std::move(tensor), random);
}

const FuzzRegistration large_target = {
    {"large", check_large, [](std::uint64_t seed) { return std::to_string(seed); }}};

}  // namespace
}  // namespace tensorwire::test
