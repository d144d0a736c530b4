#include <set>

#include "weights/models.h"

namespace tensorwire::test {
namespace {

class OddFiles : public ModelTest {
 protected:
  static std::filesystem::path fault(const char* name) { return own_data() / "faults" / name; }

  static std::string read(const std::filesystem::path& file, const char* name,
                          const WeightsOptions& options = {}) {
    const auto weights = open_weights(file, options);
    return weights ? summary(weights->read(name)) : describe(weights.error());
  }

  Result<NamedTensors> load_text(const std::string& text,
                                 const WeightsOptions& options = {}) const {
    return load_weights(folder_.write("model.txt", text), options);
  }

  static std::string sparse(const std::string& dims, const std::string& indices) {
    return "ir_version: 9 graph { sparse_initializer { " + dims +
           " values { name: 'w' dims: 2 data_type: 1 float_data: [5, 7] } indices { data_type: 7 " +
           indices + " } } }";
  }
};

TEST_F(OddFiles, ANullOrAnUnevenListInJsonIsRefused) {
  EXPECT_TRUE(refused(open_weights(fault("null.json")), ErrorCode::malformed, "null"));
  EXPECT_TRUE(refused(open_weights(fault("ragged.json")), ErrorCode::malformed, "uneven"));
  const std::string head =
      R"({"dtype": "DT_FLOAT", "tensorShape": {"dim": [{"size": 2}, {"size": 2}]}, "floatVal": )";
  for (const char* values :
       {"[[1, 2], [3, null]]", "[[1, 2], 3, 4]", "[1, [2, 3]]", "[[1, 2], []]", "[[1], [3]]"}) {
    EXPECT_FALSE(load_text(head + values + '}')) << values;
  }
  EXPECT_EQ(identities(load_text(head + "[[0, 1], [2, 3]]}").value())["."],
            identity(counting({2, 2})));
}

TEST_F(OddFiles, ASparseWeightIsDenseByName) {
  EXPECT_EQ(read(fault("sparse.onnx"), "pruned"), "float32[2,3] d39e0368");
  for (const char* indices :
       {"dims: 2 int64_data: [1, 2]", "dims: [2, 2] int64_data: [0, 1, 1, 0]"}) {
    const NamedTensors weights = load_text(sparse("dims: [2, 2]", indices)).value();
    EXPECT_EQ(weights.size(), 1U);
    EXPECT_EQ(elements<float>(weights.view("w").value()), (std::vector<float>{0, 5, 7, 0}));
  }
  for (const char* indices :
       {"dims: 2 int64_data: [1, 4]", "dims: 2 int64_data: [-1, 2]", "dims: 2 int64_data: [1, 1]",
        "dims: 1 int64_data: 1", "dims: [2, 2] int64_data: [0, 2, 1, 0]"}) {
    EXPECT_TRUE(
        refused(load_text(sparse("dims: [2, 2]", indices)), ErrorCode::invalid_tensor, "\"w\""))
        << indices;
  }
  EXPECT_TRUE(refused(load_text(sparse("dims: 1000000000000", "dims: 2 int64_data: [1, 2]")),
                      ErrorCode::limit_exceeded, "max_fill_bytes"));
}

TEST_F(OddFiles, ConstantsInAttributesAreWeights) {
  EXPECT_EQ(read(fault("constant.onnx"), "k"), "float32[3] 6145522a");
  std::string model = "ir_version: 9 graph {";
  for (const std::string value :
       {"float' f: 1", "floats' floats: 1", "int' i: 1", "ints' ints: [1, 2]", "string' s: 'a'",
        "strings' strings: ['a', 'b', 'c']"}) {
    model.append("node { op_type: 'Constant' output: '").append(value.substr(0, value.find('\'')));
    model.append("' attribute { name: 'value_").append(value).append(" } }");
  }
  std::string found;
  const NamedTensors loaded = load_text(model + '}').value();
  for (const auto& [name, tensor] : loaded) {
    found.append(name)
        .append(" ")
        .append(to_string(tensor.dtype()))
        .append(to_string(tensor.shape())) += ' ';
  }
  EXPECT_EQ(found,
            "float float32[] floats float32[1] int int64[] ints int64[2] string string[] strings "
            "string[3] ");
}

TEST_F(OddFiles, TheLinksOfAModelCacheWorkAndNoOthers) {
  std::filesystem::copy(fault("cache"), folder_ / "cache",
                        std::filesystem::copy_options::recursive);
  const std::filesystem::path snapshot = folder_ / "cache/snapshots/v1";
  create_directories(snapshot);
  create_symlink("../../blobs/a1", snapshot / "model.onnx");
  create_symlink("../../blobs/b2", snapshot / "model.onnx_data");
  const NamedTensors weights = load_weights(snapshot / "model.onnx").value();
  EXPECT_EQ(checksum(weights.begin()->second), "27eae79c");

  rename(folder_ / "cache/blobs/b2", folder_ / "secret");
  remove(snapshot / "model.onnx_data");
  create_symlink(folder_ / "secret", snapshot / "model.onnx_data");
  EXPECT_FALSE(load_weights(snapshot / "model.onnx"));
}

TEST_F(OddFiles, AnIndexCannotNameAShardOutsideItsFolder) {
  const std::string outside = saved("outside.safetensors", small_model());
  const auto load_naming = [&](const std::string& shard) {
    return load_weights(folder_.write("model/model.safetensors.index.json",
                                      R"({"weight_map": {"steps": ")" + shard + "\"}}"));
  };
  EXPECT_FALSE(load_naming("../outside.safetensors"));
  EXPECT_FALSE(load_naming(outside));
  EXPECT_TRUE(refused(load_naming("a\", \""), ErrorCode::malformed,
                      "index of shards: parse error at line 1"));
  create_symlink(outside, folder_ / "model/link.safetensors");
  EXPECT_FALSE(load_naming("link.safetensors"));
  saved("model/inside.safetensors", small_model());
  // As for any loader, the tensors of a shard that the index does not list count too.
  EXPECT_EQ(load_naming("inside.safetensors").value().size(), small_model().size());
}

TEST_F(OddFiles, ExternalTensorsOfLengthZeroTakeTheirSizeFromTheShape) {
  std::multiset<std::string> sums;
  const NamedTensors loaded = load_weights(fault("packed.onnx")).value();
  for (const auto& [name, tensor] : loaded) sums.insert(checksum(tensor));
  EXPECT_EQ(sums, (std::multiset<std::string>{"27eae79c", "b1863e23"}));
}

TEST_F(OddFiles, ABadTensorFailsOnlyTheCallsThatNeedIt) {
  EXPECT_EQ(read(fault("neighbour.onnx"), "good"), "float32[2,4] 27eae79c");
  EXPECT_EQ(read(fault("newer_dtype.pb"), "good"), "float32[1] 2144df1c");
  EXPECT_TRUE(refused(load_weights(fault("neighbour.onnx")), ErrorCode::invalid_tensor,
                      "graph.initializer["));
}

TEST_F(OddFiles, ASavedModelWithADamagedIndexStillHasItsConstants) {
  const auto model = folder_ / "model";
  std::filesystem::copy(sample("checkpoint/keras3_export"), model,
                        std::filesystem::copy_options::recursive);
  folder_.write("model/variables/variables.index", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(refused(load_weights(model), ErrorCode::unsupported,
                      "variables.index: it is a Git LFS pointer"));
  const Weights weights = open_weights(model).value();
  EXPECT_TRUE(succeeded(weights.read(weights.entries().front().path)));
  EXPECT_FALSE(weights.read(weights.entries().back().path));
}

TEST_F(OddFiles, TensorFlowsNewerDTypesAreRead) {
  const auto values = [&](const std::string& fields) {
    const auto loaded = load_text("tensor_shape { dim { size: 2 } } dtype: " + fields);
    return loaded ? outcome(convert(*loaded->find("."), DType::float32)) : loaded.error().message;
  };
  EXPECT_EQ(values("DT_INT2 int_val: [-2, 1]"), identity(tensor_from<float>({-2, 1})));
  EXPECT_EQ(values("DT_UINT2 int_val: 3"), identity(tensor_from<float>({3, 3})));
  EXPECT_EQ(values("DT_FLOAT4_E2M1FN tensor_content: '\\x07\\x01'"),
            identity(tensor_from<float>({6, 0.5})));
  EXPECT_NE(values("DT_INT2 int_val: [1, 2]").find("found 2"), std::string::npos);
}

TEST_F(OddFiles, OrdinaryFilesAreRead) {
  const auto only = [](const char* file) {
    const auto weights = open_weights(fault(file));
    return weights ? summary(weights->read(weights->entries().at(0).path))
                   : describe(weights.error());
  };
  EXPECT_EQ(only("input_0.pb"), "float32[2,4] 27eae79c");
  EXPECT_EQ(only("prediction_log.pbtxt"), "float32[2] 2e3fa576");
  EXPECT_EQ(only("mask.npy"), "bool[2,2] eeff88ef");
  EXPECT_EQ(only("tail.npy"), "float32[2,4] 27eae79c");

  const std::string text = "dtype: DT_FLOAT float_val: 0\n";
  EXPECT_TRUE(succeeded(load_weights(folder_.write("train.data-001.pbtxt", text))));
  EXPECT_TRUE(succeeded(load_text('#' + std::string(256, ' ') + "ustar  \n" + text)));
}

TEST_F(OddFiles, OtherFormatsAreNamedWithAdvice) {
  using namespace std::string_literals;
  EXPECT_TRUE(refused(open_weights(fault("fingerprint.pb")), ErrorCode::unsupported, "side file"));
  EXPECT_TRUE(refused(load_text(file_content(fault("fingerprint.pb"))), ErrorCode::unsupported,
                      "unknown type"));
  for (const auto& [content, words] : {std::pair("\x1c\0\0\0TFL3\x14\0"s, "TensorFlow Lite"),
                                       {"\x89HDF\r\n\x1a\n"s, "export it as a SavedModel"},
                                       {"GGUF\3\0\0\0"s, "GGUF"},
                                       {"\x80\x04\x95\0\0"s, "pickle"}}) {
    EXPECT_TRUE(refused(load_text(content), ErrorCode::unsupported, words));
  }
}

TEST_F(OddFiles, LoadOfAManyTensorFilePointsToLoadWeights) {
  for (const auto& file : {sample("safetensors/metadata.safetensors"), sample("npz/stored.npz"),
                           sample("checkpoint/names.index"), sample("checkpoint/keras3_export"),
                           saved("model.pb", small_model())}) {
    const auto tensor = load(file);
    ASSERT_FALSE(tensor);
    EXPECT_NE(tensor.error().message.find("load_weights"), std::string::npos)
        << tensor.error().message;
  }
}

}  // namespace
}  // namespace tensorwire::test
