#include <cmath>

#include "codec/example/feature.h"
#include "records/example_reference.h"
#include "records/examples.h"
#include "support/assertions.h"
#include "support/mutation.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

template <class T>
void expect_tensor(const NamedTensors& tensors, const char* name, const std::vector<T>& values,
                   Shape shape) {
  EXPECT_EQ(outcome(tensors.view(name)), identity(tensor_of(values, std::move(shape)))) << name;
}

void expect_numbers(const NamedTensors& tensors, const char* name, const Integers& values) {
  expect_tensor(tensors, name, values, {values.size()});
}

std::string with_steps(const std::vector<std::string>& features) {
  return sequence_of("", entry("x", steps_of(features)));
}

std::string with_feature(const std::string& feature) { return example_of(entry("x", feature)); }

TEST(Sequences, AreParsedAsProtobufParsesThemInAnyLayout) {
  std::size_t values = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    std::mt19937_64 random(seed);
    std::string wire = random_sequence_example(seed);
    for (int round = 0; round < 4; ++round, mutate(wire, random)) {
      const ExampleComparison comparison = compare_sequence_example(wire);
      ASSERT_EQ(comparison.difference, "") << "seed " << seed << ", round " << round;
      values += comparison.values;
    }
  }
  EXPECT_GT(values, 10000U);
}

TEST(Sequences, OfAFixedShapeArePaddedToTheMostSteps) {
  const FeatureSpec spec{.name = "x", .shape = Shape{2}, .sequence = true};
  const std::vector examples = {with_steps({float_list({1, 2})}), with_steps({}),
                                with_steps({float_list({3, 4}), float_list({5, 6})})};
  const ExampleBatch batch = parse_examples({spec}, examples).value();
  expect_tensor<float>(batch.values, "x", {1, 2, 0, 0, 0, 0, 0, 0, 3, 4, 5, 6}, {3, 2, 2});
  expect_numbers(batch.lengths, "x", {1, 0, 2});
  EXPECT_TRUE(batch.row_splits.empty());
  const ExampleBatch empty = parse_examples({spec}, {}).value();
  expect_tensor<float>(empty.values, "x", {}, {0, 0, 2});
}

TEST(Sequences, ThatAreRaggedKeepTheirEmptySteps) {
  const std::vector<std::string> examples = {with_steps({int64_list({1, 2}), ""}), "",
                                             with_steps({int64_list({}), int64_list({3})})};
  const ExampleBatch batch =
      parse_examples({{.name = "x", .dtype = DType::int32, .sequence = true}}, examples).value();
  expect_tensor<std::int32_t>(batch.values, "x", {1, 2, 3}, {3});
  expect_numbers(batch.row_splits, "x", {0, 2, 2, 4});
  expect_numbers(batch.step_splits, "x", {0, 2, 2, 2, 3});
  EXPECT_TRUE(batch.lengths.empty());
}

TEST(Sequences, ThatDoNotFitAreRefusedWithTheirStep) {
  const FeatureSpec spec{.name = "x", .shape = Shape{2}, .sequence = true};
  const auto parse_after_one = [&](const std::string& step) {
    return parse_examples({spec}, {with_steps({}), with_steps({float_list({1, 2}), step})});
  };
  const std::string place = "Example 1: feature \"x\": step 1: ";
  EXPECT_TRUE(refused(parse_after_one(float_list({1, 2, 3, 4})), ErrorCode::invalid_tensor, place));
  EXPECT_TRUE(refused(parse_after_one(int64_list({1, 2})), ErrorCode::type_mismatch, place));
  EXPECT_TRUE(refused(parse_after_one(""), ErrorCode::type_mismatch, place));
  EXPECT_EQ(parse_after_one("").error().tensor, "x");
  EXPECT_TRUE(refused(parse_examples({spec}, {""}), ErrorCode::not_found, "allow_missing"));
}

TEST(Sequences, MayShareTheirNameWithAContextFeature) {
  const std::string wire =
      sequence_of(entry("x", float_list({7})), entry("x", steps_of({float_list({8})})));
  std::vector<FeatureSpec> specs = {{"x", DType::float32, Shape{}},
                                    {.name = "x", .shape = Shape{}, .sequence = true}};
  EXPECT_TRUE(refused(ExampleParser::create(specs), ErrorCode::invalid_tensor, "rename"));
  specs[1].rename = "steps";
  const ExampleBatch batch = parse_examples(specs, {wire}).value();
  expect_tensor<float>(batch.values, "x", {7}, {1});
  expect_tensor<float>(batch.values, "steps", {8}, {1, 1});
}

TEST(Sequences, ReuseTheMemoryOfABatchAndDropWhatAnotherParserLeft) {
  const std::vector examples = {with_steps({float_list({1})}), with_steps({})};
  ExampleBatch batch = parse_examples({{.name = "x", .sequence = true}}, examples).value();
  const auto parser =
      ExampleParser::create({{.name = "x", .shape = Shape{}, .sequence = true}}).value();
  parser.parse(spans_of(examples), batch).value();
  EXPECT_TRUE(batch.row_splits.empty() && batch.step_splits.empty());
  const std::byte* const first = batch.values.find("x")->bytes().data();
  parser.parse(spans_of(examples), batch).value();
  EXPECT_EQ(batch.values.find("x")->bytes().data(), first);
  expect_tensor<float>(batch.values, "x", {1, 0}, {2, 1});
}

TEST(Sequences, AreNotPaddedOutOfAllProportion) {
  std::vector<std::string> steps(50'000);
  steps.push_back(int64_list(Integers(50'000)));
  const FeatureSpec spec{.name = "x", .dtype = DType::int64, .sequence = true, .pad = true};
  EXPECT_TRUE(refused(parse_examples({spec}, {with_steps(steps)}), ErrorCode::limit_exceeded));
}

TEST(Sequences, AreWrittenWithAStepForEachRow) {
  NamedTensors context;
  NamedTensors lists;
  NamedTensors splits;
  context.set("id", tensor_of<std::int8_t>({-1}, {}));
  lists.set("a", tensor_of<double>({1, 2, 3, 4}, {2, 2}));
  lists.set("b", Tensor::from_strings({"x", "y"}, {2}).value());
  splits.set("b", tensor_from<std::int64_t>({0, 0, 2}));
  EXPECT_EQ(encode_sequence_example(context, lists, splits).value(),
            sequence_of(entry("id", int64_list({-1})),
                        entry("a", steps_of({float_list({1, 2}), float_list({3, 4})})) +
                            entry("b", steps_of({bytes_list({}), bytes_list({"x", "y"})}))));
  for (const Integers& bad : {Integers{}, {1, 2}, {0, 1}, {0, 3, 2}}) {
    splits.set("b", tensor_from(bad));
    EXPECT_TRUE(refused(encode_sequence_example({}, lists, splits), ErrorCode::invalid_tensor));
  }
  EXPECT_TRUE(refused(encode_sequence_example({}, {}, splits), ErrorCode::not_found, "\"b\""));
  EXPECT_TRUE(refused(encode_sequence_example({}, context), ErrorCode::invalid_tensor, "scalar"));
}

TEST(PaddedFeatures, AreAMatrixWithLengths) {
  const std::vector<std::string> examples = {
      example_of(entry("ids", int64_list({1})) + entry("words", bytes_list({"a", "bc"}))), "",
      example_of(entry("ids", int64_list({2, 3})))};
  const SharedTensor unknown = Tensor::from_strings({"?"}, {}).value();
  const ExampleBatch batch =
      parse_examples({{.name = "ids", .dtype = DType::int64, .pad = true},
                      {.name = "words", .dtype = DType::string, .fallback = unknown, .pad = true}},
                     examples)
          .value();
  expect_tensor<std::int64_t>(batch.values, "ids", {1, 0, 0, 0, 2, 3}, {3, 2});
  expect_numbers(batch.lengths, "ids", {1, 0, 2});
  EXPECT_EQ(outcome(batch.values.view("words")),
            identity(Tensor::from_strings({"a", "bc", "?", "?", "?", "?"}, {3, 2}).value()));
  EXPECT_TRUE(refused(ExampleParser::create({{.name = "x", .shape = Shape{4}, .pad = true}}),
                      ErrorCode::invalid_tensor, "leave out the shape"));
}

std::string serialized_feature(const Tensor& tensor) {
  return bytes_list({encode(tensor).value()});
}

TEST(SerializedFeatures, GiveTheTensorsInside) {
  const std::string one = serialized_feature(tensor_of<std::uint8_t>({1, 2}, {1, 2}));
  const std::string two = serialized_feature(tensor_of<std::uint8_t>({3, 4}, {1, 2}));
  FeatureSpec spec{.name = "x", .dtype = DType::uint8, .shape = Shape{1, 2}, .serialized = true};
  ExampleBatch batch = parse_examples({spec}, {with_feature(one), with_feature(two)}).value();
  expect_tensor<std::uint8_t>(batch.values, "x", {1, 2, 3, 4}, {2, 1, 2});

  spec.sequence = true;
  batch = parse_examples({spec}, {with_steps({two}), with_steps({one, two})}).value();
  expect_tensor<std::uint8_t>(batch.values, "x", {3, 4, 0, 0, 1, 2, 3, 4}, {2, 2, 1, 2});

  batch = parse_examples({{.name = "x", .serialized = true}}, {"", with_feature(two)}).value();
  expect_tensor<float>(batch.values, "x", {3, 4}, {2});
  expect_numbers(batch.row_splits, "x", {0, 0, 2});
}

TEST(SerializedFeatures, OfAnotherShapeOrKindAreRefused) {
  const FeatureSpec spec{.name = "x", .dtype = DType::int64, .shape = Shape{}, .serialized = true};
  const auto parse_one = [&](const std::string& feature) {
    return parse_examples({spec}, {with_feature(feature) + std::string(20, '\x78')});
  };
  EXPECT_TRUE(refused(parse_one(serialized_feature(tensor_from<std::int64_t>({1}))),
                      ErrorCode::invalid_tensor, "expected the shape [], found [1]"));
  EXPECT_TRUE(
      refused(parse_one(serialized_feature(tensor_of<float>({1}, {}))), ErrorCode::type_mismatch));
  EXPECT_TRUE(refused(parse_one(int64_list({1})), ErrorCode::type_mismatch));
  EXPECT_TRUE(refused(parse_one(bytes_list({"", ""})), ErrorCode::invalid_tensor, "found 2"));
  EXPECT_TRUE(refused(parse_one(bytes_list({"\xff"})), ErrorCode::malformed, "serialized tensor"));
}

// The values of feature "x" of a batch, widened again.
Result<std::vector<double>> narrowed(const FeatureSpec& spec,
                                     const std::vector<std::string>& wires) {
  const auto batch = parse_examples({spec}, wires);
  if (!batch) return batch.error();
  const Tensor wide = convert(batch->values.view("x").value(), DType::float64).value();
  return elements<double>(wide);
}

TEST(NarrowedFeatures, NeverBecomeInfiniteInSilence) {
  const std::string small = float_list({1});
  const std::string large = float_list({1e9});
  for (const auto& shape : {std::optional<Shape>(), std::optional(Shape{})}) {
    for (const bool sequence : {false, true}) {
      FeatureSpec spec{.name = "x", .dtype = DType::float16, .shape = shape, .sequence = sequence};
      const std::vector wires = {sequence ? with_steps({small}) : with_feature(small),
                                 sequence ? with_steps({large}) : with_feature(large)};
      const auto refusal = narrowed(spec, wires);
      ASSERT_TRUE(refused(refusal, ErrorCode::lossy, "Example 1: feature \"x\""));
      EXPECT_EQ(refusal.error().option, Option::out_of_range);
      spec.out_of_range = OutOfRange::clamp;
      EXPECT_EQ(narrowed(spec, wires).value(), (std::vector<double>{1, 65504}));
      spec.out_of_range = OutOfRange::round;
      EXPECT_EQ(narrowed(spec, wires).value(), (std::vector<double>{1, INFINITY}));
    }
  }
}

TEST(NarrowedFeatures, UnderflowOnlyIfTheWholeBatchDoes) {
  FeatureSpec spec{"x", DType::float16, Shape{}};
  const std::string tiny = with_feature(float_list({1e-12F}));
  EXPECT_EQ(narrowed(spec, {tiny, with_feature(float_list({1}))}).value(),
            (std::vector<double>{0, 1}));
  EXPECT_TRUE(refused(narrowed(spec, {with_feature(float_list({0})), tiny}), ErrorCode::lossy,
                      "Example 1"));
  spec.out_of_range = OutOfRange::clamp;
  EXPECT_EQ(narrowed(spec, {tiny}).value(), std::vector<double>{0x1p-24});
}

TEST(NarrowedFeatures, NeverChangeAnIdInSilence) {
  const Tensor id = tensor_of<std::int64_t>({16777217}, {});
  FeatureSpec spec{.name = "x", .shape = Shape{}, .serialized = true};
  const std::vector wires = {with_feature(serialized_feature(id))};
  EXPECT_TRUE(refused(narrowed(spec, wires), ErrorCode::lossy, "16777217"));
  spec.out_of_range = OutOfRange::round;
  EXPECT_EQ(narrowed(spec, wires).value(), std::vector<double>{16777216});
  EXPECT_TRUE(refused(ExampleParser::create({{"x", DType::float32, Shape{}, id.clone().value()}}),
                      ErrorCode::lossy, "fallback"));

  const std::string ids = with_feature(int64_list({16777217}));
  const auto listed = detail::codec::list_features(detail::bytes_of(ids), {}).value();
  EXPECT_TRUE(refused(detail::codec::decode_feature(listed.at(0), {.convert_to = DType::float32}),
                      ErrorCode::lossy));
  const FeatureSpec bytes{.name = "x", .dtype = DType::int8, .out_of_range = OutOfRange::clamp};
  EXPECT_EQ(narrowed(bytes, {ids, ids}).value(), (std::vector<double>{127, 127}));
}

}  // namespace
}  // namespace tensorwire::test
