// A graph is written only if its types agree with those of its tensors.

#include <google/protobuf/text_format.h>

#include "message/graphs.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/saved_model.pb.h"

namespace tensorwire::test {
namespace {

template <class Proto>
std::string wire_of_text(const std::string& text) {
  Proto message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message.SerializeAsString();
}

const std::string tensorflow_text = R"(
  node { name: "w" op: "Const"
         attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 1e9 } } } }
  node { name: "n" op: "Const"
         attr { key: "dtype" value { type: DT_INT32 } }
         attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 1 } } } }
  node { name: "y" op: "Neg" input: "w:0" attr { key: "T" value { type: DT_FLOAT } } })";

TEST(GraphTypes, AConvertedTensorFlowGraphIsRefusedUntilItIsMended) {
  const std::string wire = wire_of_text<proto::GraphDef>(tensorflow_text);
  proto::GraphDef rest;
  TensorSet tensors = parse(wire, rest).value();
  EXPECT_TRUE(refused(serialize(rest, tensors, {.convert_to = DType::bfloat16}),
                      ErrorCode::type_mismatch, "update_weights"));

  tensors = parse(wire, rest, {.convert_to = DType::float64}).value();
  const auto unmended = serialize(rest, tensors);
  ASSERT_TRUE(refused(unmended, ErrorCode::type_mismatch, "dtype attribute float32"));
  EXPECT_EQ(unmended.error().tensor, "w");
  EXPECT_TRUE(succeeded(serialize(rest, tensors, {.convert_to = DType::float32})));
  rest.mutable_node(0)->mutable_attr()->at("dtype").set_type(proto::DT_DOUBLE);
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::type_mismatch, R"("y" takes float32)"));
  rest.mutable_node(2)->mutable_attr()->at("T").set_type(proto::DT_DOUBLE);
  EXPECT_TRUE(succeeded(serialize(rest, tensors)));
}

TEST(GraphTypes, AreCheckedInsideASavedModelAndAfterACopy) {
  proto::SavedModel rest;
  const TensorSet tensors =
      parse(wire_of_text<proto::SavedModel>("meta_graphs { graph_def {" + tensorflow_text + "} }"),
            rest)
          .value();
  proto::GraphDef& graph = *rest.mutable_meta_graphs(0)->mutable_graph_def();
  value_of(graph, 1) = value_of(graph, 0);
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::type_mismatch, "attribute int32"));
}

TEST(GraphTypes, NarrowingFollowsOutOfRange) {
  const std::string wire = const_node("w", tf_floats({1e9F}));
  proto::GraphDef rest;
  const auto narrowed = parse(wire, rest, {.convert_to = DType::float16});
  ASSERT_TRUE(refused(narrowed, ErrorCode::lossy));
  EXPECT_EQ(narrowed.error().tensor, "w");
  const TensorSet clamped =
      parse(wire, rest, {.convert_to = DType::float16, .out_of_range = OutOfRange::clamp}).value();
  const std::string largest = serialize(rest, clamped).value();
  EXPECT_EQ(serialize(rest, clamped, {.convert_to = DType::float32}).value(),
            const_node("w", tf_floats({65504})));

  const TensorSet tensors = parse(wire, rest).value();
  EXPECT_TRUE(refused(serialize(rest, tensors, {.convert_to = DType::float16}), ErrorCode::lossy));
  EXPECT_EQ(
      serialize(rest, tensors, {.convert_to = DType::float16, .out_of_range = OutOfRange::clamp})
          .value(),
      largest);
}

class OnnxTypes : public testing::Test {
 protected:
  static constexpr int half = 10;

  void add_cast(const std::string& from, const std::string& to, int type) {
    auto& cast = *graph.add_node();
    cast.set_op_type("Cast");
    cast.add_input(from);
    cast.add_output(to);
    cast.add_attribute()->set_name("to");
    cast.mutable_attribute(0)->set_i(type);
  }

  const std::string wire = wire_of_text<proto::onnx::ModelProto>(R"(graph {
    node { op_type: "Relu" input: "x" output: "a" }
    node { op_type: "Mul" input: "a" input: "w" output: "b" }
    node { op_type: "Relu" input: "b" output: "y" }
    initializer { name: "w" data_type: 1 float_data: 2 }
    input { name: "x" type { tensor_type { elem_type: 1 } } }
    output { name: "y" type { tensor_type { elem_type: 1 } } } })");
  proto::onnx::ModelProto rest;
  const TensorSet tensors = parse(wire, rest, {.convert_to = DType::float16}).value();
  proto::onnx::GraphProto& graph = *rest.mutable_graph();
};

TEST_F(OnnxTypes, AreMendedByRetypingTheWholeGraph) {
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::type_mismatch, "update_weights"));
  graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->set_elem_type(half);
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::type_mismatch, "Mul"));
  graph.mutable_output(0)->mutable_type()->mutable_tensor_type()->set_elem_type(half);
  EXPECT_TRUE(succeeded(serialize(rest, tensors)));

  auto& declared = *graph.add_value_info();
  declared.set_name("w");
  declared.mutable_type()->mutable_tensor_type()->set_elem_type(1);
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::type_mismatch, "declared as float32"));
}

TEST_F(OnnxTypes, AreMendedByCastingTheWeightBack) {
  add_cast("w", "wide", 1);
  graph.mutable_node(1)->set_input(1, "wide");
  EXPECT_TRUE(succeeded(serialize(rest, tensors)));
}

TEST_F(OnnxTypes, AreMendedByCastingTheInputsAndOutputs) {
  add_cast("x", "x16", half);
  graph.mutable_node(0)->set_input(0, "x16");
  EXPECT_FALSE(serialize(rest, tensors));
  graph.mutable_node(2)->set_output(0, "y16");
  add_cast("y16", "y", 1);
  EXPECT_TRUE(succeeded(serialize(rest, tensors)));
}

}  // namespace
}  // namespace tensorwire::test
