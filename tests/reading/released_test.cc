#include <gtest/gtest.h>

#include "tensorwire/records.h"
#include "tensorwire/weights_stream.h"
#include "weights/models.h"

// Each folder of tests/data/released is named after the commit that saved its files. Most hold the
// arrays of tests/data/npy, which the tensors are named after.
namespace tensorwire::test {
namespace {

std::filesystem::path released(const char* name, const char* commit = "b85c655") {
  return own_data() / "released" / commit / name;
}

Tensor original(const std::string& name) {
  return load(own_data() / "npy" / (name + ".npy")).value();
}

TEST(ReleasedModels, StillLoadAndMapWithTheirMetadata) {
  for (const auto& [name, count] :
       {std::pair("model.safetensors", 7U), {"model.npz", 8U}, {"model.pb", 8U}}) {
    for (const NamedTensors& model :
         {load_weights(released(name)).value(), map_weights(released(name)).value()}) {
      EXPECT_EQ(model.size(), count) << name;
      EXPECT_EQ(model.metadata, (Weights::Metadata{{"epoch", "7"}})) << name;
      for (const auto& [key, tensor] : model)
        EXPECT_EQ(identity(tensor), identity(original(key))) << name << ' ' << key;
    }
  }
}

TEST(ReleasedRecords, StillHoldTheirExamples) {
  for (const char* name : {"examples.tfrecord", "examples.tfrecord.gz", "examples.tfrecord.zlib"}) {
    const Weights records = WeightsStream::open(released(name))->rest().value();
    EXPECT_EQ(records.size(), 6U) << name;
    for (const WeightEntry& entry : records.entries()) {
      const Tensor found = records.read(entry.path).value();
      const Tensor expected = original(entry.name);
      EXPECT_EQ(element_bytes(found), element_bytes(expected)) << name << ' ' << entry.path;
    }
  }
}

TEST(ReleasedModels, CheckpointsAndShardsStillLoadAndMap) {
  const auto expected = identities(load_weights(released("model.safetensors")).value());
  for (const char* name : {"checkpoint/model", "shards"}) {
    EXPECT_EQ(identities(load_weights(released(name, "a0e7edc")).value()), expected) << name;
    EXPECT_EQ(identities(map_weights(released(name, "a0e7edc")).value()), expected) << name;
  }
  EXPECT_EQ(load_weights(released("shards", "a0e7edc")).value().metadata.at("epoch"), "7");
}

TEST(ReleasedModels, UpdatedOnesStillHoldTheirNewWeights) {
  const Tensor changed = counting({3, 3}, 1);
  EXPECT_EQ(summary(open_weights(released("saved_model", "a0e7edc"))->read("w")),
            summary(Result<Tensor>(counting({3, 3}, 1))));
  EXPECT_EQ(summary(open_weights(released("half.onnx", "a0e7edc"))->read("w")),
            summary(convert(changed, DType::float16)));

  const auto halved = load_weights(own_data() / "../../examples/data/frozen_graph.pb",
                                   {.decode = {.convert_to = DType::float16}});
  EXPECT_EQ(identities(load_weights(released("half.pb", "a0e7edc")).value()),
            identities(halved.value()));
}

TEST(ReleasedRecords, StillHoldTheirSequences) {
  auto reader = ExampleReader::open(
      released("sequences.tfrecord", "a0e7edc"),
      {{"int64", DType::int64, Shape{2, 3, 4}},
       {.name = "float32", .dtype = DType::float32, .shape = Shape{3, 4}, .sequence = true}});
  ExampleBatch batch;
  ASSERT_TRUE(reader.value().next(batch).value());
  for (const char* name : {"int64", "float32"}) {
    const Tensor expected = original(name);
    EXPECT_EQ(batch.values.find(name)->shape(), (Shape{1, 2, 3, 4})) << name;
    EXPECT_EQ(element_bytes(*batch.values.find(name)), element_bytes(expected)) << name;
  }
}

}  // namespace
}  // namespace tensorwire::test
