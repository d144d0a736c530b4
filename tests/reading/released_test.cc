#include <gtest/gtest.h>

#include "tensorwire/weights_stream.h"
#include "weights/models.h"

// Release 0.2.0 saved these files from the arrays in tests/data/npy, which the tensors are named
// after.
namespace tensorwire::test {
namespace {

std::filesystem::path released(const char* name) { return own_data() / "released/b85c655" / name; }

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

}  // namespace
}  // namespace tensorwire::test
