#include <thread>

#include "message/graphs.h"
#include "support/mutation.h"
#include "support/slices.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/runtime.pb.h"
#include "tensorwire/serving.pb.h"
#include "zoo.pb.h"

namespace tensorwire::test {
namespace {

using proto::serving::PredictRequest;

TEST(Parse, LeavesStubsAndGivesAlignedTensorsInWireOrder) {
  PredictRequest rest;
  const TensorSet tensors =
      parse(map_entry(2, "z", tf_floats({1})) + map_entry(2, "a", tf_floats({2, 3})), rest).value();
  EXPECT_EQ(paths_of(tensors), (std::vector<std::string>{"inputs[\"z\"]", "inputs[\"a\"]"}));
  EXPECT_EQ(elements<float>(*tensors.find_by_name("a")), (std::vector<float>{2, 3}));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensors.find_by_name("a")->bytes().data()) % 64, 0U);
  proto::TensorProto stub = rest.inputs().at("a");
  stub.clear_tensor_content();
  EXPECT_EQ(stub.SerializeAsString(), tf_header(1, {2}));
  EXPECT_EQ(tensors.find("inputs[\"b\"]"), nullptr);
}

TEST(Parse, SpellsKeysAsJsonDoes) {
  EXPECT_EQ(key_path("m", "a\"\\\n\x01\x7f\xc3\xa9"), "m[\"a\\\"\\\\\\n\\u0001\x7f\xc3\xa9\"]");
  zoo::Zoo rest;
  const std::string wire = bytes_field(5, number_field(1, 3) + bytes_field(2, tf_floats({1})));
  EXPECT_EQ(paths_of(parse(wire, rest).value()), std::vector<std::string>{"by_sint[-2]"});
}

TEST(Parse, ATensorThatIsReplacedNeedNotBeValid) {
  PredictRequest rest;
  const std::string bad = tf_header(1, {1 << 30}) + bytes_field(4, "x");
  const TensorSet tensors =
      parse(map_entry(2, "x", bad) + map_entry(2, "x", tf_floats({4})), rest).value();
  EXPECT_EQ(elements<float>(*tensors.find_by_name("x")), std::vector<float>{4});
}

TEST(Parse, KnowsATensorByItsFieldsAlone) {
  const std::string wire = tf_floats({1});
  zoo::Disguised disguised;
  zoo::TensorProto impostor;
  EXPECT_EQ(paths_of(parse(wire, disguised, {.dialect = Dialect::onnx}).value()),
            std::vector<std::string>{"."});
  EXPECT_TRUE(parse(wire, impostor)->empty());
  EXPECT_EQ(impostor.tensor_content().size(), 4U);
}

TEST(Parse, ErrorsNameThePathAndLeaveNothingBehind) {
  const std::string wire =
      const_node("a", tf_floats({1})) + const_node("b", tf_header(3, {2}) + bytes_field(7, "\x80"));
  proto::GraphDef rest;
  TensorSet tensors = parse(const_node("a", tf_floats({1})), rest).value();
  const auto parsed = parse_into(wire, rest, tensors);
  ASSERT_TRUE(refused(parsed, ErrorCode::malformed, value_path(1) + ": expected a varint"));
  EXPECT_EQ(parsed.error().offset, wire.size() - 1);
  EXPECT_TRUE(tensors.empty());
  EXPECT_EQ(rest.node_size(), 0);
  EXPECT_TRUE(refused(find_tensors(wire, *rest.GetDescriptor()).value()[1].decode(),
                      ErrorCode::malformed, value_path(1)));
}

TEST(Parse, SaysWhyProtobufRefusesTheRest) {
  silence_protobuf();
  proto::GraphDef graph;
  EXPECT_TRUE(
      refused(parse(const_node("a", tf_floats({1})) + const_node("\xff", tf_floats({1})), graph),
              ErrorCode::malformed, "node[1].name: expected UTF-8"));
  proto::ClusterDef cluster;
  EXPECT_TRUE(
      refused(parse(bytes_field(1, bytes_field(2, number_field(1, 7) + "\x12\x05")), cluster),
              ErrorCode::malformed, "job[0].tasks[7]: expected 5 bytes"));
  zoo::Strict strict;
  EXPECT_TRUE(
      refused(parse(bytes_field(2, tf_floats({1})), strict), ErrorCode::malformed, "for id"));
}

TEST(Parse, ConvertsOnlyTensorsOfTheSameKind) {
  const std::string wire = const_node("f", tf_floats({1.5})) +
                           const_node("i", tf_header(3, {}) + bytes_field(7, "\x07"));
  proto::GraphDef rest;
  const TensorSet halves = parse(wire, rest, {.convert_to = DType::float16}).value();
  EXPECT_EQ(halves.find_by_name("f")->dtype(), DType::float16);
  EXPECT_EQ(halves.find_by_name("i")->dtype(), DType::int32);
  EXPECT_EQ(value_of(rest, 0).dtype(), proto::DT_HALF);
  EXPECT_EQ(serialize(rest, halves, {.convert_to = DType::float32}).value(), wire);
}

TEST(MessageLimits, SmallSplatsAreSummed) {
  for (const std::string& splat :
       {tf_header(1, {1 << 20}), tf_header(3, {1 << 20}) + bytes_field(7, "\1")}) {
    std::string wire;
    for (int i = 0; i < 1000; ++i) wire += const_node("n", splat);
    proto::GraphDef rest;
    EXPECT_TRUE(refused(parse(wire, rest), ErrorCode::limit_exceeded, value_path(64) + ": "));
    const auto refs = find_tensors(wire, *rest.GetDescriptor()).value();
    EXPECT_TRUE(succeeded(check_limits(std::span(refs).first(64), {})));
    EXPECT_TRUE(refused(check_limits(refs, {}), ErrorCode::limit_exceeded, "max_fill_bytes"));
  }
}

TEST(MessageLimits, PassWhatTheWireCarriesAndNoMoreThanAsked) {
  const std::string node =
      const_node("n", tf_header(9, {100}) + bytes_field(10, std::string(100, 1)));
  proto::GraphDef rest;
  const auto with = [&](const Limits& limits) {
    return parse(node + node, rest, {.limits = limits});
  };
  EXPECT_TRUE(succeeded(with({.max_decoded_bytes = 1600, .max_fill_bytes = 0, .max_tensors = 2})));
  EXPECT_TRUE(
      refused(with({.max_decoded_bytes = 1599}), ErrorCode::limit_exceeded, "max_decoded_bytes"));
  EXPECT_TRUE(refused(with({.max_tensors = 1}), ErrorCode::limit_exceeded, "max_tensors"));
}

TEST(MessageLimits, DepthIsCountedAsProtobufCountsIt) {
  for (const std::string& innermost :
       {bytes_field(2, tf_floats({1})), bytes_field(1, "no tensor")}) {
    std::string wire = innermost;
    for (int depth = 1; depth <= 102; ++depth) {
      wire = bytes_field(9, wire);
      zoo::Zoo rest;
      const bool accepted = zoo::Zoo().ParseFromString(wire);
      EXPECT_TRUE(accepted ? succeeded(parse(wire, rest))
                           : refused(parse(wire, rest), ErrorCode::limit_exceeded, "max_depth"));
      EXPECT_TRUE(succeeded(parse(wire, rest, {.limits = {.max_depth = 105}})));
    }
  }
  proto::ClusterDef cluster;
  EXPECT_TRUE(
      refused(parse(bytes_field(1, bytes_field(2, "")), cluster, {.limits = {.max_depth = 1}}),
              ErrorCode::limit_exceeded, "max_depth"));
}

TEST(MessageLimits, OneLongNameOverManyTensorsIsNotCopiedWithoutEnd) {
  std::string wire = bytes_field(1, std::string(1 << 20, 'n'));
  for (int i = 0; i < 10000; ++i) wire += bytes_field(3, number_field(1, 1));
  EXPECT_TRUE(
      refused(find_tensors(wire, *zoo::Zoo::descriptor()), ErrorCode::limit_exceeded, "names"));
}

TEST(ParseInto, ReusesMemoryOnlyWhenNothingSharesIt) {
  PredictRequest rest;
  TensorSet tensors;
  const auto parse_one = [&](float value) {
    parse_into(map_entry(2, "x", tf_floats({value})), rest, tensors).value();
    return tensors.find_by_name("x")->bytes().data();
  };
  const std::byte* const first = parse_one(1);
  EXPECT_EQ(parse_one(2), first);
  const SharedTensor kept = *tensors.find_by_name("x");
  EXPECT_NE(parse_one(3), first);
  const TensorSet copy = tensors;
  parse_one(4);
  EXPECT_EQ(elements<float>(kept), std::vector<float>{2});
  EXPECT_EQ(elements<float>(*copy.find_by_name("x")), std::vector<float>{3});
}

TEST(ParseInto, ReadsInputThatLiesInTheReusedSet) {
  const std::string inner =
      map_entry(2, "x", tf_header(9, {99}) + bytes_field(10, std::string(99, 5)));
  const std::string strings = bytes_field(8, inner) + bytes_field(8, std::string(2000, 'x'));
  PredictRequest rest;
  TensorSet tensors = parse(map_entry(2, "x", tf_header(7, {2}) + strings), rest).value();
  ASSERT_TRUE(
      succeeded(parse_into(tensors.find_by_name("x")->strings().value()[0], rest, tensors)));
  EXPECT_EQ(elements<std::int64_t>(*tensors.find_by_name("x")), std::vector<std::int64_t>(99, 5));
}

TEST(FindTensors, BorrowsTheBytesButNotTheListOfSlices) {
  const Sliced sliced = Sliced::every(const_node("weights", tf_floats({1, 2})), 3);
  const auto refs =
      find_tensors(std::vector(sliced.slices()), *proto::GraphDef::descriptor()).value();
  EXPECT_EQ(refs.at(0).name, "weights");
  Tensor reused;
  ASSERT_TRUE(succeeded(refs[0].decode_into(reused)));
  EXPECT_EQ(elements<float>(reused), (std::vector<float>{1, 2}));
}

TEST(FindByName, PrefersTheLeastNestedAndNamesConstantsByTheirOutput) {
  const auto weight = [](float value, const std::string& name) {
    return encode(floats({value}), {.dialect = Dialect::onnx, .name = name}).value();
  };
  const std::string subgraph = bytes_field(5, weight(1, "w"));
  const std::string branch = bytes_field(2, "out") + bytes_field(5, bytes_field(6, subgraph));
  const std::string constant =
      bytes_field(2, "c") + bytes_field(3, "node") +
      bytes_field(5, bytes_field(1, "value") + bytes_field(5, weight(3, "")));
  proto::onnx::GraphProto rest;
  const TensorSet tensors =
      parse(bytes_field(1, branch) + bytes_field(1, constant) + bytes_field(5, weight(2, "w")),
            rest)
          .value();
  EXPECT_EQ(elements<float>(*tensors.find_by_name("w")), std::vector<float>{2});
  EXPECT_EQ(elements<float>(*tensors.find_by_name("c")), std::vector<float>{3});
  EXPECT_EQ(tensors.find_by_name(""), nullptr);
}

TEST(FromProto, ReadsRawAndTypedMessagesByTheSameRules) {
  proto::TensorProto message;
  ASSERT_TRUE(message.ParseFromString(tf_floats({1, 2})));
  EXPECT_EQ(outcome(from_proto(message)), identity(floats({1, 2})));
  message.add_int_val(1);
  EXPECT_TRUE(refused(from_proto(message), ErrorCode::lossy, "int_val"));
  ASSERT_TRUE(message.ParseFromString(tf_header(1, {2}) + bytes_field(5, raw<float>({7}))));
  EXPECT_EQ(outcome(from_proto(message)), identity(floats({7, 7})));
  EXPECT_TRUE(refused(from_proto(proto::GraphDef()), ErrorCode::type_mismatch, "GraphDef"));
}

TEST(ToProto, ReplacesValuesAndKeepsExtras) {
  proto::onnx::TensorProto message;
  message.set_name("kept");
  message.add_int64_data(5);
  ASSERT_TRUE(succeeded(to_proto(floats({1, 2}), message, {.convert_to = DType::float64})));
  const std::string expected =
      onnx_header(11, {2}) + bytes_field(8, "kept") + bytes_field(9, raw<double>({1, 2}));
  EXPECT_EQ(message.SerializeAsString(), expected);
  EXPECT_EQ(outcome(from_proto(message, {.convert_to = DType::float32})), identity(floats({1, 2})));
  EXPECT_TRUE(refused(to_proto(Tensor::allocate(DType::qint8, Shape{}).value(), message),
                      ErrorCode::unsupported, "qint8"));
  EXPECT_EQ(message.SerializeAsString(), expected);
}

TEST(ConcurrentMessages, ThreadsShareInputsSetsAndReusedMemory) {
  const std::string wire = const_node("a", tf_floats({1})) + const_node("b", tf_floats({2, 3}));
  proto::GraphDef shared_rest;
  const TensorSet shared = parse(wire, shared_rest).value();
  const auto work = [&] {
    proto::GraphDef rest;
    zoo::Strict first_use;
    EXPECT_TRUE(succeeded(parse(number_field(1, 1), first_use)));
    TensorSet tensors;
    for (int round = 0; round < 50; ++round) {
      ASSERT_TRUE(succeeded(parse_into(wire, rest, tensors)));
      std::thread reader(
          [tensor = *tensors.find_by_name("a")] { EXPECT_EQ(elements<float>(tensor)[0], 1); });
      EXPECT_EQ(serialize(shared_rest, shared).value(), wire);
      EXPECT_TRUE(succeeded(parse_into(wire, rest, tensors)));
      reader.join();
    }
  };
  const std::jthread threads[] = {std::jthread(work), std::jthread(work), std::jthread(work)};
}

}  // namespace
}  // namespace tensorwire::test
