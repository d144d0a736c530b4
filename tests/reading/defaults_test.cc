#include <gtest/gtest.h>

#include <fstream>

#include "support/wire.h"
#include "weights/models.h"

// With no option set, nothing is lost, changed or left out in silence.
namespace tensorwire::test {
namespace {

namespace fs = std::filesystem;

using Defaults = ModelTest;

NamedTensors one_named(const std::string& name, const std::vector<float>& values) {
  NamedTensors tensors;
  tensors.set(name, TensorView::of(values, {values.size()}).value()).value();
  return tensors;
}

template <class R>
concept LendsMatrix = requires(R&& result) { std::forward<R>(result)->find("w"); };
static_assert(LendsMatrix<Result<NamedTensors>&> && !LendsMatrix<Result<NamedTensors>>);

TEST_F(Defaults, TheEntriesOfATemporaryOutliveIt) {
  const auto file = saved("m.safetensors", one_named("a name too long for a short string", {1}));
  for (const WeightEntry& entry : open_weights(file)->entries()) {
    EXPECT_EQ(entry.name, "a name too long for a short string");
  }
}

TEST_F(Defaults, NarrowingIsRefusedOnEveryPathThroughAModel) {
  const NamedTensors model = one_named("variance", {1, 1e9F});
  const auto file = saved("m.safetensors", model);
  const WeightsOptions halving{.decode = {.convert_to = DType::float16}};
  for (const Error& error :
       {load_weights(file, halving).error(), map_weights(file, halving).error(),
        open_weights(file)->read("variance", {.convert_to = DType::float16}).error(),
        save_weights(folder_ / "h.safetensors", model, {DType::float16}).error(),
        save_weights(folder_ / "h.npz", model, {DType::float16}).error(),
        save_weights(folder_ / "h.pb", model, {DType::float16}).error(),
        save_weights(folder_ / "h.npz", open_weights(file).value(), {DType::float16}).error()}) {
    EXPECT_EQ(error.code, ErrorCode::lossy) << error.message;
    EXPECT_EQ(error.tensor, "variance") << error.message;
    EXPECT_NE(error.message_with("--flag").find("--flag"), std::string::npos) << error.message;
  }
  EXPECT_EQ(names_in(folder_.path()), std::set<std::string>{"m.safetensors"});

  for (const char* name : {"h.safetensors", "h.npz", "h.pb"}) {
    save_weights(folder_ / name, model,
                 {.convert_to = DType::float16, .out_of_range = OutOfRange::clamp})
        .value();
    EXPECT_EQ(identities(load_weights(folder_ / name, {{.convert_to = DType::float32}}).value()),
              identities(one_named("variance", {1, 65504})));
  }
}

TEST_F(Defaults, UnderflowIsJudgedOverAllTheThreadsParts) {
  std::vector<float> values(2 << 20, 1e-12F);
  const WeightsOptions halving{.decode = {.convert_to = DType::float16}, .threads = 2};
  EXPECT_TRUE(refused(load_weights(saved("m.safetensors", one_named("w", values)), halving),
                      ErrorCode::lossy));
  values.back() = 1;
  EXPECT_TRUE(succeeded(load_weights(saved("m.safetensors", one_named("w", values)), halving)));
}

TEST_F(Defaults, ThreadsReadTheFileThatWasOpenedAndLeaveNoDescriptor) {
  const NamedTensors old = one_named("w", std::vector<float>(2 << 20, 1));
  const Weights model = open_weights(saved("m.safetensors", old), {.threads = 2}).value();
  saved("m.safetensors", one_named("w", std::vector<float>(2 << 20, 2)));
  const std::size_t before = names_in("/proc/self/fd").size();
  const Tensor read = model.read("w").value();
  EXPECT_TRUE(std::ranges::equal(read.bytes(), old.find("w")->bytes()));
  EXPECT_EQ(names_in("/proc/self/fd").size(), before);
}

TEST_F(Defaults, AConversionThatWouldConvertNothingIsAnError) {
  const NamedTensors model = one_named("w", {1});
  for (const DType dtype : {DType::int8, DType::boolean, DType::float8_e4m3fn}) {
    EXPECT_TRUE(
        refused(save_weights(folder_ / "o.safetensors", model, {dtype}), ErrorCode::unsupported));
    EXPECT_TRUE(refused(load_weights(saved("m.npz", model), {{.convert_to = dtype}}),
                        ErrorCode::unsupported));
  }
}

TEST_F(Defaults, AFilesNameNeverLies) {
  const Tensor one = counting({2});
  for (const char* name : {"x.safetensors", "x.SafeTensors", "x.npz", "x.ONNX", "x.meta", "x.pt",
                           "x.index", "x.json", "saved_model.pb", "c.data-00000-of-00001"}) {
    EXPECT_TRUE(refused(save(folder_ / name, one), ErrorCode::unsupported, "name promises"))
        << name;
  }
  EXPECT_TRUE(
      refused(save_weights(folder_ / "saved_model.pb", small_model()), ErrorCode::unsupported));
  EXPECT_TRUE(names_in(folder_.path()).empty());
  save(folder_ / "W.NPY", one).value();
  EXPECT_EQ(file_content(folder_ / "W.NPY"), encode_npy(one).value());
  create_symlink(folder_.write("saved_model.pb", "graph"), folder_ / "link.pb");
  EXPECT_TRUE(refused(save(folder_ / "link.pb", one), ErrorCode::unsupported));
}

TEST_F(Defaults, AModelIsConvertedOverItselfOnlyIfItIsWrittenWhole) {
  const auto file = saved("m.safetensors", small_model());
  create_hard_link(file, folder_ / "same.safetensors");
  const Weights part = open_weights(file, {.exclude = {"steps"}}).value();
  EXPECT_TRUE(refused(save_weights(folder_ / "same.safetensors", part), ErrorCode::unsupported,
                      "file of the input"));
  EXPECT_TRUE(refused(part.check_output(folder_ / "same.safetensors"), ErrorCode::unsupported));
  EXPECT_TRUE(succeeded(save_weights(file, open_weights(file).value(), {DType::float64})));
  EXPECT_EQ(load_weights(file)->size(), small_model().size());
}

TEST_F(Defaults, AConvertedModelIsNoMoreReadableThanItsSource) {
  const auto file = saved("m.safetensors", small_model());
  const fs::perms owner = fs::perms::owner_read | fs::perms::owner_write;
  permissions(file, owner);
  save_weights(folder_ / "m.npz", open_weights(file).value()).value();
  EXPECT_EQ(status(folder_ / "m.npz").permissions(), owner);
}

TEST_F(Defaults, ACachesBlobIsNeverWrittenThroughItsLink) {
  const auto blob = folder_.write("models--a--b/blobs/01", "shared");
  create_directories(folder_ / "models--a--b/snapshots/r");
  const auto link = folder_ / "models--a--b/snapshots/r/model.safetensors";
  create_symlink("../../blobs/01", link);
  create_symlink(link, folder_ / "mine.safetensors");
  save_weights(folder_ / "mine.safetensors", small_model()).value();
  EXPECT_EQ(file_content(blob), "shared");
  EXPECT_EQ(identities(load_weights(link).value()), identities(small_model()));
}

TEST_F(Defaults, MapsVerifyChecksumsUnlessThatIsOff) {
  for (const char* name : {"data_bit.index", "data_bit.npz"}) {
    const auto file = own_data() / "weights/errors" / name;
    EXPECT_TRUE(refused(map_weights(file), ErrorCode::malformed, "checksum")) << name;
  }
  EXPECT_TRUE(
      succeeded(map_weights(own_data() / "weights/errors/data_bit.index", {.verify = false})));
}

TEST_F(Defaults, LoadingAndSavingKeepsTheMetadata) {
  save_weights(folder_ / "a.safetensors", small_model(),
               {.metadata = {{"format", "pt"}, {"epoch", "1"}}})
      .value();
  save_weights(folder_ / "b.safetensors", load_weights(folder_ / "a.safetensors").value(),
               {.metadata = {{"epoch", "2"}}})
      .value();
  EXPECT_EQ(open_weights(folder_ / "b.safetensors")->metadata(),
            (Weights::Metadata{{"format", "pt"}, {"epoch", "2"}}));
}

TEST_F(Defaults, KerasCopiesAreFoldedByStructure) {
  const Weights model = open_weights(own_data() / "weights/checkpoint/keras3_export").value();
  std::size_t copies = 0;
  for (const WeightEntry& entry : model.entries()) {
    EXPECT_EQ(entry.role == WeightRole::copy, entry.path.starts_with("_all_variables/"))
        << entry.path;
    copies += entry.role == WeightRole::copy ? 1U : 0U;
  }
  EXPECT_GT(copies, 0U);
  const auto loaded =
      load_weights(own_data() / "weights/checkpoint/keras3_export", {.exclude = {"variables/*"}});
  // Each copy then stands in for its weight, under the same key.
  const auto whole = identities(load_weights(model).value());
  EXPECT_EQ(loaded.value().size(), copies);
  EXPECT_TRUE(std::ranges::includes(whole, identities(loaded.value())));
}

std::string external_tensor(std::size_t number, const std::string& file, std::size_t offset,
                            std::int64_t count) {
  const auto entry = [](const char* key, const std::string& value) {
    return bytes_field(13, bytes_field(1, key) + bytes_field(2, value));
  };
  return bytes_field(5, onnx_header(1, {count}) + bytes_field(8, 'w' + std::to_string(number)) +
                            entry("location", file) + entry("offset", std::to_string(offset)) +
                            number_field(14, 1));
}

std::string onnx_model(const std::string& graph) {
  return number_field(1, 8) + bytes_field(7, bytes_field(2, "g") + graph);
}

std::size_t lines_naming(const char* list, const std::string& text) {
  std::ifstream lines(list);
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line);)
    count += line.find(text) != std::string::npos ? 1U : 0U;
  return count;
}

TEST_F(Defaults, ManyExternalTensorsInOneFileTakeOneMapping) {
  constexpr std::size_t count = 70'000;
  std::string graph;
  for (std::size_t i = 0; i < count; ++i) graph += external_tensor(i, "weights.data", 4 * i, 1);
  const Tensor values = counting({count});
  folder_.write("weights.data", element_bytes(values));
  const NamedTensors mapped = map_weights(folder_.write("m.onnx", onnx_model(graph))).value();
  EXPECT_EQ(mapped.size(), count);
  EXPECT_EQ(mapped.find("w69999")->values<float>().value()[0], 69'999);
  EXPECT_EQ(lines_naming("/proc/self/maps", "weights.data"), 1U);
}

TEST_F(Defaults, DescriptorsDoNotGrowWithTheFilesAndAChangedFileIsNoticed) {
  std::string graph;
  for (std::size_t i = 0; i < 100; ++i) {
    folder_.write(std::to_string(i), raw<float>({static_cast<float>(i)}));
    graph += external_tensor(i, std::to_string(i), 0, 1);
  }
  const std::size_t before = names_in("/proc/self/fd").size();
  const Weights weights = open_weights(folder_.write("m.onnx", onnx_model(graph))).value();
  EXPECT_EQ(load_weights(weights)->size(), 100U);
  EXPECT_LT(names_in("/proc/self/fd").size(), before + 20);
  folder_.write("0", raw<float>({7, 7}));
  EXPECT_TRUE(refused(weights.read("w0"), ErrorCode::io, "has changed"));
}

TEST_F(Defaults, BytesThatTensorsShareCountEachTimeThatTheyAreRead) {
  folder_.write("d", std::string(1 << 18, '\0'));
  const auto sharing = [&](std::size_t count) {
    std::string graph;
    for (std::size_t i = 0; i < count; ++i) graph += external_tensor(i, "d", 0, 1 << 16);
    return load_weights(folder_.write("m.onnx", onnx_model(graph)),
                        {{.limits = {.max_fill_bytes = 1 << 20}}});
  };
  EXPECT_TRUE(succeeded(sharing(4)));
  EXPECT_TRUE(refused(sharing(100), ErrorCode::limit_exceeded, "overlap"));
}

TEST_F(Defaults, AFolderStandsForWhatItsFrameworkLoads) {
  create_directory(folder_ / "m");
  saved("m/model.safetensors", one_named("new", {1}));
  fs::copy_file(own_data() / "torch/state_dict.pt", folder_ / "m/pytorch_model.bin");
  EXPECT_EQ(load_weights(folder_ / "m")->size(), 1U);
  fs::copy_file(own_data() / "torch/training.ckpt", folder_ / "m/optimizer.pt");
  EXPECT_TRUE(refused(load_weights(folder_ / "m"), ErrorCode::not_found, "optimizer.pt"));
  folder_.write("m/config.json", "{}");
  EXPECT_EQ(load_weights(folder_ / "m")->size(), 1U);
}

}  // namespace
}  // namespace tensorwire::test
