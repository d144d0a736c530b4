#include "support/wire.h"
#include "tensorwire/graph.pb.h"
#include "weights/updating.h"

namespace tensorwire::test {
namespace {

const UpdateOptions halving{.store_as = DType::float16};

template <class Message>
Message message_in(const fs::path& path) {
  Message message;
  EXPECT_TRUE(message.ParseFromString(file_content(path)));
  return message;
}

// Such as "MatMul(x,w)".
std::vector<std::string> calls_in(const onnx::GraphProto& graph) {
  std::vector<std::string> calls;
  for (const onnx::NodeProto& node : graph.node()) {
    std::string& call = calls.emplace_back(node.op_type());
    for (const std::string& input : node.input()) call.append(" ").append(input);
  }
  return calls;
}

TEST_F(Updating, AnOnnxModelKeepsUnknownFieldsAndCanBeMapped) {
  onnx::ModelProto model = dense_onnx();
  onnx::TensorProto& weight = *model.mutable_graph()->mutable_initializer(0);
  ASSERT_TRUE(weight.MergeFromString(bytes_field(900, "of the tensor")));
  const fs::path path =
      folder_.write("m.onnx", model.SerializeAsString() + bytes_field(901, "of all"));
  model = message_in<onnx::ModelProto>(path);
  ASSERT_TRUE(succeeded(update_weights(path, path, one_tensor("b", counting({100}, 7)))));
  fill_onnx(*model.mutable_graph()->mutable_initializer(1), "b", counting({100}, 7));
  EXPECT_TRUE(message_in<onnx::ModelProto>(path).SerializeAsString() == model.SerializeAsString());
  for (const auto& [name, tensor] : map_weights(path).value())
    EXPECT_TRUE(tensor.is_mapped()) << name;
}

TEST_F(Updating, NarrowedOnnxWeightsKeepTheirNamesAndAreCastBackOnce) {
  onnx::ModelProto model = dense_onnx();
  onnx::GraphProto& graph = *model.mutable_graph();
  fill_onnx(*graph.add_initializer(), "epsilon", counting({}, 1e-12F));
  fill_onnx(*graph.add_initializer(), "scales", counting({2}, 1.0001F));
  add_onnx_node(graph, "Concat", {"scales"}, "all_scales");
  add_onnx_node(graph, "Resize", {"y", "", "all_scales"}, "large");
  onnx::GraphProto& branch = *add_onnx_node(graph, "If", {"x"}, "z").add_attribute()->mutable_g();
  fill_onnx(*add_onnx_node(branch, "Constant", {}, "c").add_attribute()->mutable_t(), "",
            counting({100}));
  add_onnx_node(branch, "Add", {"b", "c"}, "sum");
  const fs::path path = folder_.write("m.onnx", model.SerializeAsString());
  Contents expected = contents_of(path);
  expected["w"] = outcome(convert(counting({200, 100}), DType::float16));
  expected["b"] = expected["c"] = outcome(convert(counting({100}), DType::float16));

  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(succeeded(update_weights(path, path, {}, halving)));
    EXPECT_TRUE(contents_of(path) == expected);
    const onnx::GraphProto half = message_in<onnx::ModelProto>(path).graph();
    ASSERT_EQ(calls_in(half), (std::vector<std::string>{"Cast b", "Cast w", "MatMul x w_as_float32",
                                                        "Add product b_as_float32", "Concat scales",
                                                        "Resize y  all_scales", "If x"}));
    EXPECT_EQ(calls_in(half.node(6).attribute(0).g()),
              (std::vector<std::string>{"Constant", "Cast c", "Add b_as_float32 c_as_float32"}));
  }
}

TEST_F(Updating, ANarrowingThatCannotWorkIsRefused) {
  onnx::ModelProto model = dense_onnx();
  model.mutable_opset_import(0)->set_version(11);
  fill_onnx(*model.mutable_graph()->mutable_initializer(1), "b", counting({100}, 8e8F));
  const fs::path path = folder_.write("m.onnx", model.SerializeAsString());
  const auto store_as = [&](DType dtype) {
    return update_weights(path, path, {}, {.store_as = dtype});
  };
  EXPECT_TRUE(refused(store_as(DType::float16), ErrorCode::lossy, "\"b\""));
  EXPECT_TRUE(refused(store_as(DType::bfloat16), ErrorCode::unsupported, "version 13"));
  EXPECT_TRUE(refused(store_as(DType::int8), ErrorCode::unsupported, "int8"));
  EXPECT_TRUE(tree_of(folder_.path()) == (Contents{{"m.onnx", model.SerializeAsString()}}));
}

TEST_F(Updating, ExternalDataGoesAlongAndNoOtherModelLosesIts) {
  const fs::path model = write_external_onnx(folder_, "a/m.onnx", "m.onnx_data");
  const Contents before = contents_of(model);
  const NamedTensors changed = one_tensor("w", counting({200, 100}, 3));
  EXPECT_TRUE(
      refused(update_weights(model, folder_ / "a/m.onnx_data", {}), ErrorCode::unsupported));
  create_directory(folder_ / "b");
  ASSERT_TRUE(succeeded(update_weights(model, folder_ / "b/m.onnx", {})));
  ASSERT_TRUE(succeeded(update_weights(folder_ / "b/m.onnx", folder_ / "b/m.onnx", changed)));
  EXPECT_EQ(names_in(folder_ / "b"), (std::set<std::string>{"m.onnx", "m.onnx_data"}));
  EXPECT_EQ(hard_link_count(folder_ / "b/m.onnx_data"), 1U);
  EXPECT_EQ(contents_of(folder_ / "b/m.onnx")["w"], identity(*changed.find("w")));

  fs::copy(model, folder_ / "a/twin.onnx");
  ASSERT_TRUE(succeeded(update_weights(model, model, changed)));
  EXPECT_TRUE(contents_of(folder_ / "a/twin.onnx") == before);
  EXPECT_TRUE(contents_of(model) == contents_of(folder_ / "b/m.onnx"));

  const fs::path whole = folder_.write("whole.onnx", dense_onnx().SerializeAsString());
  ASSERT_TRUE(succeeded(update_weights(whole, folder_ / "b/m.onnx", {})));
  EXPECT_EQ(names_in(folder_ / "b"), std::set<std::string>{"m.onnx"});
}

TEST_F(Updating, NarrowedConstantsOfAFrozenGraphKeepTheirNamesAndAreCastBackOnce) {
  const fs::path path = saved("graph.pb", small_model());
  auto graph = message_in<proto::GraphDef>(path);
  proto::NodeDef& product = *graph.add_node();
  product.set_name("y");
  product.set_op("MatMul");
  for (const char* input : {"x", "dense/kernel:0", "^dense/kernel"}) product.add_input(input);
  folder_.write("graph.pb", graph.SerializeAsString());
  Contents expected = contents_of(path);
  expected["dense/kernel"] = outcome(convert(counting({3, 4}), DType::float16));

  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(succeeded(update_weights(path, path, {}, halving)));
    EXPECT_TRUE(contents_of(path) == expected);
    const auto half = message_in<proto::GraphDef>(path);
    ASSERT_EQ(half.node_size(), 5);
    EXPECT_EQ(half.node(1).attr().at("dtype").type(), proto::DT_HALF);
    EXPECT_EQ(half.node(3).input(1), half.node(4).name());
    EXPECT_EQ(half.node(3).input(2), "^dense/kernel");
    EXPECT_EQ(half.node(4).input(0), "dense/kernel:0");
    EXPECT_EQ(half.node(4).attr().at("DstT").type(), proto::DT_FLOAT);
  }
}

using HugeUpdate = Updating;

TEST_F(HugeUpdate, ExternalDataBeginsByItselfAtTwoGibibytes) {
  const fs::path path = folder_ / "m.onnx";
  {
    onnx::ModelProto model = dense_onnx();
    for (const char* name : {"p", "q", "r", "s"}) {
      onnx::TensorProto& tensor = *model.mutable_graph()->add_initializer();
      tensor.set_name(name);
      tensor.set_data_type(onnx::TensorProto::FLOAT16);
      tensor.add_dims(1 << 26);
      tensor.mutable_raw_data()->assign(std::size_t{2} << 26, '\x3c');
    }
    folder_.write("m.onnx", model.SerializeAsString());
  }
  ASSERT_TRUE(succeeded(update_weights(path, path, {}, {.store_as = DType::float64})));
  EXPECT_GT(file_size(folder_ / "m.onnx.data"), std::size_t{1} << 31);
  const Weights weights = open_weights(path).value();
  EXPECT_FALSE(weights.entry(weights.find("b").value()).info.external);
  const SharedTensor last = weights.map("s").value();
  EXPECT_EQ(last.values<double>().value().back(), 1.05859375);
}

}  // namespace
}  // namespace tensorwire::test
