#include <gtest/gtest.h>

#include <memory_resource>

#include "support/wire.h"
#include "tensorwire/weights_stream.h"
#include "weights/models.h"

namespace tensorwire::test {
namespace {

using Sources = ModelTest;

std::vector<std::string> keys_of(const NamedTensors& tensors) {
  std::vector<std::string> keys;
  for (const auto& named : tensors) keys.push_back(named.first);
  return keys;
}

TEST_F(Sources, BytesInMemoryAreMappedWhereTheyLieAndKeptAlive) {
  for (const char* name : {"m.safetensors", "m.npz", "m.pb"}) {
    auto file = std::make_shared<std::string>(file_content(saved(name, small_model())));
    const Bytes bytes = std::as_bytes(std::span(*file));
    const NamedTensors mapped = map_weights(open_weights(bytes, std::move(file)).value()).value();
    EXPECT_EQ(identities(mapped), identities(small_model())) << name;
    const std::byte* const place = mapped.find("dense/kernel")->bytes().data();
    EXPECT_TRUE(place > bytes.data() && place < bytes.data() + bytes.size()) << name;
  }
}

TEST_F(Sources, AUsersFunctionIsAskedForLittleMoreThanIsRead) {
  NamedTensors model;
  model.set("table", counting({2000, 512}));
  for (const char* name : {"m.safetensors", "m.npz", "m.pb"}) {
    const std::string file = file_content(saved(name, model));
    std::size_t asked = 0;
    const auto read = [&](std::size_t offset, std::span<std::byte> out) -> Result<void> {
      asked += file.copy(reinterpret_cast<char*>(out.data()), out.size(), offset);
      return {};
    };
    const Weights weights =
        open_weights(WeightsSource{file.size(), read}, {.verify = false}).value();
    const Tensor row = weights.read("table", {.rows = std::vector<std::int64_t>{1500}}).value();
    EXPECT_EQ(identity(row), identity(counting({1, 512}, 1500 * 512))) << name;
    EXPECT_LT(asked, 100'000U) << name;
    EXPECT_EQ(identities(load_weights(weights).value()), identities(model)) << name;
    const Tensor doubles = weights.read("table", {.convert_to = DType::float64}).value();
    EXPECT_EQ(doubles.values<double>().value().back(), 2000 * 512 - 1) << name;
  }
}

TEST_F(Sources, AFolderHoldsAModelEvenIfItIsAmbiguous) {
  folder_.write("events.out.tfevents.1", "");
  EXPECT_FALSE(holds_model(folder_ / ""));
  saved("a.npz", small_model());
  EXPECT_TRUE(holds_model(folder_ / ""));
  saved("b.npz", small_model());
  EXPECT_TRUE(holds_model(folder_ / ""));
  EXPECT_TRUE(refused(open_weights(folder_ / ""), ErrorCode::not_found, "several models"));
}

TEST_F(Sources, AUsersErrorComesBackWithItsMembers) {
  const auto read = [](std::size_t, std::span<std::byte>) -> Result<void> {
    return Error{
        .code = ErrorCode::io, .offset = 0, .message = "timed out", .system_error = ETIMEDOUT};
  };
  const auto weights = open_weights(WeightsSource{100, read, "bucket/model"});
  ASSERT_TRUE(refused(weights, ErrorCode::io, "bucket/model: timed out"));
  EXPECT_EQ(weights.error().system_error, ETIMEDOUT);
  EXPECT_EQ(open_weights(folder_ / "absent").error().system_error, ENOENT);
}

class CountingAllocator final : public std::pmr::memory_resource {
 public:
  std::map<const std::byte*, std::size_t> blocks;

  bool holds(Bytes bytes) const {
    const auto after = blocks.upper_bound(bytes.data());
    return after != blocks.begin() &&
           bytes.data() + bytes.size() <= std::prev(after)->first + std::prev(after)->second;
  }

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    void* const block = std::pmr::new_delete_resource()->allocate(size, alignment);
    blocks[static_cast<std::byte*>(block)] = size;
    return block;
  }
  void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
    EXPECT_EQ(blocks.extract(static_cast<std::byte*>(block)).mapped(), size);
    std::pmr::new_delete_resource()->deallocate(block, size, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

TEST_F(Sources, TheUsersAllocatorHoldsAllThatIsReadAndGetsItBack) {
  NamedTensors model = small_model();
  model.set("large", counting({1024, 1024}));
  model.set("words", Tensor::from_strings({"a", "bc"}, {2}).value());
  const auto file = saved("m.npz", model);
  CountingAllocator allocator;
  {
    const NamedTensors loaded = load_weights(file, {.threads = 2, .allocator = &allocator}).value();
    EXPECT_EQ(identities(loaded), identities(model));
    for (const auto& [name, tensor] : loaded) EXPECT_TRUE(allocator.holds(tensor.bytes())) << name;
    const Tensor one =
        open_weights(file, {.allocator = &allocator})->read("large", {.slice = {{1, 2}}}).value();
    EXPECT_TRUE(allocator.holds(one.bytes()));
  }
  EXPECT_TRUE(allocator.blocks.empty());
}

TEST_F(Sources, PatternsChooseTensorsAndWhatTheyLeaveOutMayBeBad) {
  NamedTensors model;
  for (const char* name : {"encoder.0.w", "encoder.1.w", "head.w"}) model.set(name, counting({2}));
  const auto file = saved("m.safetensors", model);
  using Keys = std::vector<std::string>;
  EXPECT_EQ(keys_of(load_weights(file, {.include = {"encoder.*"}, .exclude = {"*.1.*"}}).value()),
            Keys{"encoder.0.w"});
  EXPECT_TRUE(
      refused(load_weights(file, {.include = {"head.v"}}), ErrorCode::not_found, "close: head.w"));

  const auto with_pickle = own_data() / "weights/unsupported/pickled.npz";
  const Weights whole = open_weights(with_pickle).value();
  const auto bad = std::ranges::find_if(
      whole.entries(), [](const WeightEntry& entry) { return entry.fault.has_value(); });
  ASSERT_NE(bad, whole.entries().end());
  EXPECT_EQ(load_weights(with_pickle, {.exclude = {bad->name}})->size(), whole.size() - 1);
}

TEST_F(Sources, ABadTensorKeepsItsDTypeAndShape) {
  const auto file = folder_.write("short.pb", tf_header(1, {7, 3}) + bytes_field(4, "1234"));
  const WeightEntry entry = open_weights(file)->entry(0);
  EXPECT_EQ(entry.info.dtype, DType::float32);
  EXPECT_EQ(entry.info.shape, Shape(7, 3));
  ASSERT_TRUE(entry.fault);
  EXPECT_EQ(entry.fault->code, ErrorCode::invalid_tensor);
}

TEST_F(Sources, UntypedItemsAreReadAsTheDTypeThatIsNamed) {
  const Tensor brain = convert(counting({2, 3}), DType::bfloat16).value();
  std::string npy =
      encode_npy(TensorView::of(DType::uint16, {2, 3}, brain.bytes()).value()).value();
  npy.replace(npy.find("<u2"), 3, "<V2");
  const auto file = folder_.write("w.npy", npy);
  EXPECT_EQ(load(file).error().option, Option::convert_to);
  EXPECT_EQ(outcome(load(file, {.convert_to = DType::bfloat16})), identity(brain));
  EXPECT_EQ(outcome(map_file(file, {.convert_to = DType::bfloat16})), identity(brain));
  EXPECT_EQ(outcome(open_weights(file)->read(".", {.convert_to = DType::bfloat16})),
            identity(brain));
  // Halving a model must not take its bfloat16 for float16.
  for (const DType dtype : {DType::float16, DType::float32}) {
    EXPECT_TRUE(refused(load_weights(file, {.decode = {.convert_to = dtype}}),
                        ErrorCode::unsupported, "untyped"));
  }
}

TEST_F(Sources, AStreamGivesAModelOnce) {
  WeightsStream stream = WeightsStream::open(saved("m.npz", small_model())).value();
  EXPECT_FALSE(stream.has_records());
  EXPECT_EQ(stream.next().value()->size(), small_model().size());
  EXPECT_FALSE(stream.next().value());
}

}  // namespace
}  // namespace tensorwire::test
