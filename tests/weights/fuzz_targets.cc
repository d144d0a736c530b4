
#include "fuzz/targets.h"
#include "support/checkpoint_writer.h"
#include "support/corpus.h"
#include "support/mutation.h"
#include "support/random_message.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/weights.h"

namespace tensorwire::test {
namespace {

const ScratchFolder& model_folder() {
  static const ScratchFolder folder;
  return folder;
}

// Whatever is read agrees with the index, with mapping, and with the whole model.
std::string check_model_at(const std::filesystem::path& path) {
  silence_protobuf();
  const WeightsOptions options{
      .decode = {.limits = {.max_decoded_bytes = 1 << 20, .max_fill_bytes = 1 << 16}}};
  const auto weights = open_weights(path, options);
  if (!weights)
    return weights.error().code == ErrorCode::out_of_memory ? describe(weights.error()) : "";
  for (const WeightEntry& entry : weights->entries()) {
    const std::string& key = entry.path;
    const TensorInfo& info = entry.info;
    const auto tensor = weights->read(key);
    const auto mapped = weights->map(key);
    if (!tensor) continue;
    if (outcome(mapped) != identity(*tensor)) return "map differs from read: " + key;
    if (tensor->dtype() != info.dtype || tensor->shape() != info.shape)
      return "the index differs: " + key;
    if (info.shape.rank() == 0 || info.shape[0] == 0 || info.dtype == DType::string) continue;
    const std::int64_t last = info.shape[0] - 1;
    const std::string row = identity(tensor->rows(static_cast<std::size_t>(last), 1).value());
    if (outcome(weights->read(key, {.slice = {{last, last + 1}}})) != row ||
        outcome(weights->read(key, {.rows = {&last, 1}})) != row) {
      return "a part differs from the whole: " + key;
    }
  }
  const auto loaded = load_weights(path, options);
  if (!loaded) return "";
  for (const auto& [name, tensor] : *loaded) {
    const auto alone = weights->read(name);
    if (alone && identity(*alone) != identity(tensor))
      return "load_weights differs from read: " + name;
  }
  return "";
}

std::string check_model(const std::string& content) {
  return check_model_at(model_folder().write("model", content));
}

// Of our own files that are small enough to mutate well.
std::filesystem::path small_sample(const char* folder, std::string_view extension,
                                   std::uint64_t seed) {
  std::vector<std::filesystem::path> files;
  for (const std::string& name : names_in(own_data() / folder)) {
    const auto path = own_data() / folder / name;
    if (name.ends_with(extension) && is_regular_file(path) && file_size(path) < 4096)
      files.push_back(path);
  }
  return files[seed % files.size()];
}

std::string generate_safetensors(std::uint64_t seed) {
  return file_content(small_sample("weights/safetensors", ".safetensors", seed));
}

std::string generate_npz(std::uint64_t seed) {
  return file_content(small_sample("weights/npz", ".npz", seed));
}

// Two bytes give the size of a block of the index, and the shard follows that. The index is given
// its checksums here, since mutations would never get past them.
std::string check_checkpoint(const std::string& input) {
  if (input.size() < 3) return "";
  const std::size_t size =
      static_cast<std::uint8_t>(input[1]) + 256U * static_cast<std::uint8_t>(input[2]);
  const std::string block = input.substr(3, size);
  model_folder().write("ckpt.data-00000-of-00001", input.substr(3 + block.size()));
  const int form = input[0] & 3;
  return check_model_at(
      model_folder().write("ckpt.index", form == 0 ? block : checkpoint_index(block, form == 1)));
}

std::string generate_checkpoint(std::uint64_t seed) {
  std::filesystem::path path = small_sample("weights/checkpoint", ".index", seed);
  std::string index = file_content(path);
  const bool is_whole = seed % 5 == 0;
  if (!is_whole) {
    // The footer starts with the offset of what follows the data blocks and their five-byte
    // trailer.
    const auto low = static_cast<std::uint8_t>(index[index.size() - 48]);
    const auto high = static_cast<std::uint8_t>(index[index.size() - 47]);
    index.resize((low < 128 ? low : low - 128U + 128U * high) - 5);
  }
  path.replace_extension(".data-00000-of-00001");
  const char form = is_whole ? 0 : path.stem() == "handmade_snappy" ? 1 : 2;
  return form + raw<std::uint16_t>({static_cast<std::uint16_t>(index.size())}) + index +
         (exists(path) ? file_content(path).substr(0, 2048) : "");
}

std::string generate_model(std::uint64_t seed) {
  switch (seed % 4) {
    case 0: return RandomMessages(seed).next(*proto::GraphDef::descriptor(), 4);
    case 1: return RandomMessages(seed).next(*proto::onnx::ModelProto::descriptor(), 4);
    default: return file_content(small_sample("faults", "", seed / 4));
  }
}

// PyTorch can leave its checksums out, and without them mutations reach the pickle.
std::string generate_torch(std::uint64_t seed) {
  std::string file = file_content(small_sample("torch", seed % 2 == 0 ? ".pt" : ".pth", seed / 2));
  for (std::size_t at = 0; (at = file.find("PK\1\2", at)) != std::string::npos; ++at) {
    file.replace(at + 16, 4, 4, '\0');
  }
  return file;
}

const FuzzRegistration model_targets = {{"safetensors", check_model, generate_safetensors},
                                        {"npz", check_model, generate_npz},
                                        {"torch", check_model, generate_torch},
                                        {"checkpoint", check_checkpoint, generate_checkpoint},
                                        {"model", check_model, generate_model}};

}  // namespace
}  // namespace tensorwire::test
