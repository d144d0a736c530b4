#include "message/graphs.h"
#include "support/files.h"
#include "tensorwire/eager.pb.h"
#include "tensorwire/hydrosphere.pb.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/saved_model.pb.h"
#include "tensorwire/serving.pb.h"
#include "zoo.pb.h"

namespace tensorwire::test {
namespace {

class EditedGraph : public testing::Test {
 protected:
  const std::string first = const_node("a", tf_floats({1, 2}));
  const std::string second = const_node("b", tf_floats({3, 4}));
  proto::GraphDef rest;
  TensorSet tensors = parse(first + second, rest).value();
};

TEST_F(EditedGraph, ATensorCanBeReplacedByOneOfAnotherShape) {
  tensors.set(value_path(0), floats({5, 6, 7}));
  EXPECT_EQ(serialize(rest, tensors).value(), const_node("a", tf_floats({5, 6, 7})) + second);
}

TEST_F(EditedGraph, ANodeCanBeRenamedOrAdded) {
  rest.mutable_node(0)->set_name("renamed");
  proto::NodeDef& added = *rest.add_node();
  added.set_name("c");
  added.set_op("Const");
  tensors.set(value_path(2), floats({9}));
  EXPECT_EQ(serialize(rest, tensors).value(),
            const_node("renamed", tf_floats({1, 2})) + second + const_node("c", tf_floats({9})));
}

TEST_F(EditedGraph, AStubWithNoTensorIsAnError) {
  ASSERT_TRUE(tensors.erase(value_path(0)));
  EXPECT_EQ(tensors.find(value_path(1)), tensors.find_by_name("b"));
  const auto written = serialize(rest, tensors);
  ASSERT_TRUE(refused(written, ErrorCode::not_found, "erased"));
  EXPECT_EQ(written.error().tensor, "a");
  value_of(rest, 0).clear_tensor_content();
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::not_found, "zeros"));
}

TEST_F(EditedGraph, WeightsFollowTheirNodesThroughRenamesAndSwaps) {
  for (proto::NodeDef& node : *rest.mutable_node()) node.set_name("new/" + node.name());
  rest.mutable_node()->SwapElements(0, 1);
  EXPECT_EQ(serialize(rest, tensors).value(),
            const_node("new/b", tf_floats({3, 4})) + const_node("new/a", tf_floats({1, 2})));
}

TEST_F(EditedGraph, AValueMayBeCopiedOverAnotherOrToANewNode) {
  value_of(rest, 1) = value_of(rest, 0);
  *rest.add_node() = rest.node(0);
  EXPECT_EQ(serialize(rest, tensors).value(), first + const_node("b", tf_floats({1, 2})) + first);
}

TEST_F(EditedGraph, ARemovedNodeTakesItsWeightAlong) {
  rest.mutable_node()->DeleteSubrange(0, 1);
  EXPECT_EQ(serialize(rest, tensors).value(), second);
  for (const auto& entry : tensors)
    tensors.set(entry.path, floats({elements<float>(entry.tensor)[0]}));
  EXPECT_EQ(serialize(rest, tensors).value(), const_node("b", tf_floats({3})));
}

TEST_F(EditedGraph, ParsedTensorsAreNotLostToAMessageThatHasNoStubs) {
  EXPECT_TRUE(refused(serialize(proto::GraphDef(), tensors), ErrorCode::not_found, "no stubs"));
}

TEST_F(EditedGraph, ATensorSetByNameFollowsItsNode) {
  rest.mutable_node()->SwapElements(0, 1);
  ASSERT_TRUE(succeeded(tensors.set_by_name("a", floats({9}))));
  EXPECT_EQ(serialize(rest, tensors).value(), second + const_node("a", tf_floats({9})));
  EXPECT_TRUE(refused(tensors.set_by_name("c", floats({9})), ErrorCode::not_found, "\"c\""));
}

TEST_F(EditedGraph, APathThatCouldMeanTwoTensorsIsAnError) {
  rest.mutable_node()->SwapElements(0, 1);
  tensors.set(value_path(0), floats({8, 9}));
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::invalid_tensor, "set_by_name"));
  value_of(rest, 0).Clear();
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::invalid_tensor, "set_by_name"));
}

TEST_F(EditedGraph, MovedTensorsMayAlsoBeSetAtTheirNewPaths) {
  rest.mutable_node()->SwapElements(0, 1);
  const TensorSet before = tensors;
  tensors.set(value_path(0), *before.find(value_path(1)));
  tensors.set(value_path(1), *before.find(value_path(0)));
  EXPECT_EQ(serialize(rest, tensors).value(), second + first);
}

TEST_F(EditedGraph, AStubFromAnotherParseIsNeverTakenForOneOfOurs) {
  proto::GraphDef other;
  const TensorSet others = parse(const_node("a", tf_floats({7, 8})), other).value();
  *rest.add_node() = other.node(0);
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::not_found, "another call of parse"));
  tensors.set(value_path(2), *others.find_by_name("a"));
  EXPECT_EQ(serialize(rest, tensors).value(), first + second + const_node("a", tf_floats({7, 8})));
}

TEST_F(EditedGraph, ValuesThatLookLikeAMarkAreValues) {
  const std::string lookalike = tf_header(4, {15}) + bytes_field(4, std::string(15, '\xff'));
  ASSERT_TRUE(value_of(rest, 0).ParseFromString(lookalike));
  EXPECT_EQ(serialize(rest, tensors).value(), const_node("a", lookalike) + second);
}

TEST(Stubs, WrittenByProtobufAreRefusedWhateverTheirSize) {
  for (const Dialect dialect : {Dialect::tensorflow, Dialect::onnx}) {
    for (const DType dtype : {DType::uint8, DType::float32, DType::string}) {
      for (int count = 1; count <= 20; ++count) {
        const auto wire = encode(Tensor::allocate(dtype, {count}).value(), {.dialect = dialect});
        proto::TensorProto tf_stub;
        proto::onnx::TensorProto onnx_stub;
        google::protobuf::Message* stub = &tf_stub;
        if (dialect == Dialect::onnx) stub = &onnx_stub;
        ASSERT_TRUE(succeeded(parse(*wire, *stub)));
        EXPECT_FALSE(decode(stub->SerializeAsString(), {.dialect = dialect, .lenient = true}));
      }
    }
  }
}

TEST(Stubs, OfAnOnnxSequenceMayChangePlaces) {
  const auto item = [](float value) {
    return bytes_field(10, encode(floats({value}), {.dialect = Dialect::onnx}).value());
  };
  proto::onnx::AttributeProto rest;
  const TensorSet tensors = parse(item(1) + item(2), rest).value();
  rest.mutable_tensors()->SwapElements(0, 1);
  EXPECT_EQ(serialize(rest, tensors).value(), item(2) + item(1));
}

TEST_F(EditedGraph, AChangedStubIsAnError) {
  value_of(rest, 0).set_dtype(proto::DT_INT32);
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::invalid_tensor, value_path(0)));
  value_of(rest, 0).set_dtype(proto::DT_FLOAT);
  value_of(rest, 1).mutable_tensor_shape()->add_dim()->set_size(1);
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::invalid_tensor, value_path(1)));
}

TEST_F(EditedGraph, ValuesPutInTheRestWin) {
  to_proto(floats({8, 9}), value_of(rest, 0)).value();
  EXPECT_EQ(serialize(rest, tensors).value(), const_node("a", tf_floats({8, 9})) + second);

  // These lie beside the mark, so the stub has two sets of values until one is erased.
  value_of(rest, 1).add_float_val(5);
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::invalid_tensor, "with values"));
  tensors.erase(value_path(1));
  const std::string written = serialize(rest, tensors).value();
  EXPECT_EQ(outcome(find_tensors(written, *rest.GetDescriptor()).value()[1].decode()),
            identity(floats({5, 5})));
}

TEST_F(EditedGraph, APathThatLeadsToNoTensorFieldIsAnError) {
  (*rest.mutable_node(0)->mutable_attr())["T"].set_i(1);
  for (const std::string& path : std::vector<std::string>{
           "", ".", "nodes[0]", "node", "node[0]", "node[0].name", value_path(2), value_path(-1),
           "node[00].attr[\"value\"].tensor", "node[0].attr[value].tensor", "node[0].attr[\"v",
           "node[0].attr[\"\\u0076alue\"].tensor", "node[0].attr[\"\xff\"].tensor",
           "node[0].attr[\"T\"].tensor", "node[0].attr[\"L\"].list.tensor[1]",
           value_path(0) + ".tensor_shape", value_path(0) + "."}) {
    TensorSet more = tensors;
    more.set(path, floats({1}));
    EXPECT_TRUE(refused(serialize(rest, more), ErrorCode::not_found, "no tensor field")) << path;
  }
}

TEST(Serialize, SwappedFunctionsKeepTheirWeights) {
  const auto function = [](const std::string& name, float value) {
    const std::string node = const_node("same", tf_floats({value}));
    return bytes_field(1, bytes_field(1, bytes_field(1, name)) + tag(3, 2) + node.substr(1));
  };
  proto::FunctionDefLibrary rest;
  const TensorSet tensors = parse(function("f", 1) + function("g", 2), rest).value();
  rest.mutable_function()->SwapElements(0, 1);
  EXPECT_EQ(serialize(rest, tensors).value(), function("g", 2) + function("f", 1));
}

// Below a shared path, in lists, maps and variants.
TEST(Serialize, ManyTensorsKeepTheirPathsAndNames) {
  std::string nodes, entries, variants;
  for (int i = 100; i < 400; ++i) {
    const std::string tensor = tf_floats({static_cast<float>(i)});
    nodes += const_node(std::to_string(i), tensor);
    entries += map_entry(2, std::to_string(i), tensor);
    variants += bytes_field(2, tf_header(21, {}) + bytes_field(15, bytes_field(3, tensor)));
  }
  const auto round_trip = [](const std::string& wire, auto rest) {
    const TensorSet tensors = parse(wire, rest).value();
    return tensors.size() == 300 && serialize(rest, tensors).value() == wire;
  };
  EXPECT_TRUE(round_trip(bytes_field(2, bytes_field(2, nodes)), proto::SavedModel()));
  EXPECT_TRUE(round_trip(entries, proto::serving::PredictRequest()));
  EXPECT_TRUE(round_trip(variants, proto::eager::QueueResponse()));
}

TEST(Serialize, AddedTensorsNeedNoStub) {
  TensorSet inputs;
  inputs.set(key_path("inputs", "a\"\n\1"), floats({1}));
  EXPECT_EQ(serialize(proto::serving::PredictRequest(), inputs).value(),
            map_entry(2, "a\"\n\1", tf_floats({1})));
  EXPECT_NE(inputs.find_by_name("a\"\n\1"), nullptr);

  TensorSet outputs;
  std::string expected;
  for (int i = 11; i >= 0; --i) {
    outputs.set("tensor[" + std::to_string(i) + "]", floats({static_cast<float>(i)}));
    expected.insert(0, bytes_field(2, tf_floats({static_cast<float>(i)})));
  }
  EXPECT_EQ(serialize(proto::eager::QueueResponse(), outputs).value(), expected);

  TensorSet keyed;
  keyed.set("by_int[-7].by_fixed[3].by_bool[true]", floats({1}));
  zoo::Zoo zoo;
  ASSERT_TRUE(zoo.ParseFromString(serialize(zoo, keyed).value()));
  EXPECT_EQ(zoo.by_int().at(-7).by_fixed().at(3).by_bool().at(true).raw_data(), raw<float>({1}));
}

TEST(Serialize, WritesEachTensorAsItWasParsed) {
  const std::string wire =
      const_node("splat", tf_header(1, {1 << 20}) + bytes_field(5, raw<float>({1}))) +
      const_node("zeros", tf_header(9, {500})) +
      const_node("typed", tf_header(3, {3}) + bytes_field(7, "\1\1\1")) +
      const_node("raw", tf_header(7, {2}) + bytes_field(4, "\1\1ab"));
  proto::GraphDef rest;
  const TensorSet tensors = parse(wire, rest).value();
  EXPECT_EQ(serialize(rest, tensors).value(), wire);
}

TEST(Serialize, DimensionsKeepTheirNamesWhenResized) {
  const auto tensor = [](const std::vector<float>& values) {
    const std::string dim = number_field(1, std::ssize(values)) + bytes_field(2, "batch");
    return number_field(1, 1) + bytes_field(2, bytes_field(2, dim)) + bytes_field(4, raw(values));
  };
  proto::TensorProto rest;
  TensorSet tensors = parse(tensor({1}), rest).value();
  tensors.set(".", floats({2, 3}));
  EXPECT_EQ(serialize(rest, tensors).value(), tensor({2, 3}));
}

TEST(Serialize, AlignsEveryRawPayloadInTheOutermostOutput) {
  std::string wire;
  for (std::size_t i = 1; i < 200; ++i) {
    wire +=
        const_node(std::string(1 + i % 70, 'n'), tf_floats(std::vector<float>(i * i / 8 + 1, 1)));
  }
  proto::GraphDef rest;
  const TensorSet tensors = parse(wire, rest).value();
  const std::string aligned = serialize(rest, tensors, {.align = true}).value();
  for (const TensorRef& ref : find_tensors(aligned, *rest.GetDescriptor()).value()) {
    const auto* payload = reinterpret_cast<const char*>(ref.view().value().bytes().data());
    ASSERT_EQ((payload - aligned.data()) % 64, 0) << ref.path;
  }
  ASSERT_TRUE(rest.ParseFromString(aligned));
  EXPECT_TRUE(rest.SerializeAsString() == wire);
}

TEST(Serialize, PartsShareLargePayloadsAndCopySmallOnes) {
  TensorSet inputs;
  inputs.set("inputs[\"large\"]", floats(std::vector<float>(5000, 1)));
  inputs.set("inputs[\"small\"]", floats({2}));
  const Parts parts = serialize_parts(proto::serving::PredictRequest(), inputs).value();
  ASSERT_EQ(parts.slices().size(), 3U);
  EXPECT_EQ(parts.slices()[1].data(), inputs.find_by_name("large")->bytes().data());
  inputs = {};
  proto::serving::PredictRequest rest;
  const TensorSet again = parse(parts, rest).value();
  EXPECT_EQ(elements<float>(*again.find_by_name("large")), std::vector<float>(5000, 1));
}

TEST(Serialize, HydrosphereTensorsAreWrittenByPath) {
  const auto map_of = [](const std::string& entries) {
    return tf_header(27, {}) + bytes_field(27, entries);
  };
  proto::hydrosphere::TensorProto rest;
  TensorSet tensors = parse(map_of(map_entry(1, "a", tf_floats({1}))), rest).value();
  EXPECT_EQ(paths_of(tensors), std::vector<std::string>{"map_val[0].subtensors[\"a\"]"});
  tensors.set("map_val[0].subtensors[\"b\"]", floats({2}));
  EXPECT_EQ(serialize(rest, tensors).value(),
            map_of(map_entry(1, "a", tf_floats({1})) + map_entry(1, "b", tf_floats({2}))));
  tensors.set("map_val[0].subtensors[\"b\"]", Tensor::allocate(DType::int4, Shape{}).value());
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::unsupported, "Hydrosphere"));
}

TEST(Serialize, BringsExternalTensorsAlongOrRefuses) {
  const ScratchFolder folder;
  folder.write("data", raw<float>({1, 2}));
  const std::string header = onnx_header(1, {2}) + bytes_field(8, "w");
  const std::string wire =
      bytes_field(5, header + map_entry(13, "location", "data") + number_field(14, 1));
  proto::onnx::GraphProto rest;
  TensorSet tensors = parse(wire, rest).value();
  EXPECT_TRUE(tensors.empty());
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::not_found, "external_data_dir"));
  EXPECT_EQ(serialize(rest, tensors, {}, ExternalFiles::keep).value(), wire);

  const DecodeOptions in_folder{.external_data_dir = folder.path()};
  EXPECT_TRUE(
      find_tensors(wire, *rest.GetDescriptor(), in_folder).value()[0].map().value().is_mapped());
  tensors = parse(wire, rest, in_folder).value();
  EXPECT_EQ(identity(*tensors.find_by_name("w")), identity(floats({1, 2})));
  EXPECT_EQ(serialize(rest, tensors).value(),
            bytes_field(5, header + bytes_field(9, raw<float>({1, 2}))));
  tensors.set("initializer[0]", floats({3, 4}));
  EXPECT_EQ(serialize(rest, tensors).value(),
            bytes_field(5, header + bytes_field(9, raw<float>({3, 4}))));
}

TEST(MessageLimits, CountExternalBytesAsFillOnlyIfManyTensorsShareThem) {
  const ScratchFolder folder;
  folder.write("data", std::string(100'000, 'x'));
  const std::string weight = bytes_field(
      5, onnx_header(2, {100'000}) + map_entry(13, "location", "data") + number_field(14, 1));
  const DecodeOptions options{.limits = {.max_fill_bytes = 0}, .external_data_dir = folder.path()};
  proto::onnx::GraphProto rest;
  std::string wire = weight + weight;
  EXPECT_TRUE(succeeded(parse(wire, rest, options)));
  for (int i = 0; i < 20; ++i) wire += weight;
  EXPECT_TRUE(refused(parse(wire, rest, options), ErrorCode::limit_exceeded, "overlap"));
}

TEST(Serialize, RefusesTensorsThatTogetherPassTwoGibibytes) {
  const SharedTensor untouched = Tensor::allocate(DType::uint8, Shape{1 << 28}).value();
  TensorSet outputs;
  for (int i = 0; i < 8; ++i) outputs.set("tensor[" + std::to_string(i) + "]", untouched);
  EXPECT_TRUE(refused(serialize(proto::eager::QueueResponse(), outputs), ErrorCode::limit_exceeded,
                      "2 GiB"));
}

}  // namespace
}  // namespace tensorwire::test
