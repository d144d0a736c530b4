#include <atomic>
#include <thread>

#include "codec/example/feature.h"
#include "records/example_reference.h"
#include "records/examples.h"
#include "support/assertions.h"
#include "support/guarded_buffer.h"
#include "support/mutation.h"

// ThreadSanitizer has an operator new that cannot be replaced.
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define HAS_FIXED_OPERATOR_NEW
#endif
#endif

namespace tensorwire::test {
namespace {

std::atomic<std::size_t> allocations = 0;

const std::vector<std::string> three_examples = {
    example_of(entry("ids", int64_list({1, -2, 300})) + entry("point", float_list({1, 2})) +
               entry("words", bytes_list({"a", "\xff"})) + entry("label", bytes_list({"cat"}))),
    "",
    example_of(entry("other", float_list({9})) + entry("point", float_list({3, 4})) +
               entry("label", "") + entry("ids", int64_list({7})))};

std::vector<FeatureSpec> four_features() {
  return {{"ids", DType::int64},
          {"point", DType::float32, Shape{2}, tensor_of<double>({-1, -2}, {2})},
          {"words", DType::string},
          {"label", DType::string, Shape{}, Tensor::from_strings({"none"}, {}).value()}};
}

void expect_three_examples(const ExampleBatch& batch) {
  EXPECT_EQ(outcome(batch.values.view("ids")),
            identity(tensor_of<std::int64_t>({1, -2, 300, 7}, {4})));
  EXPECT_EQ(outcome(batch.values.view("point")),
            identity(tensor_of<float>({1, 2, -1, -2, 3, 4}, {3, 2})));
  EXPECT_EQ(outcome(batch.values.view("words")), outcome(Tensor::from_strings({"a", "\xff"}, {2})));
  EXPECT_EQ(outcome(batch.values.view("label")),
            outcome(Tensor::from_strings({"cat", "none", "none"}, {3})));
  EXPECT_EQ(elements<std::int64_t>(batch.row_splits.view("ids").value()), (Integers{0, 3, 3, 4}));
  EXPECT_EQ(elements<std::int64_t>(batch.row_splits.view("words").value()), (Integers{0, 2, 2, 2}));
  EXPECT_EQ(batch.values.size(), 4U);
  EXPECT_EQ(batch.row_splits.size(), 2U);
}

TEST(Examples, GiveAnAlignedTensorForEachFeatureFixedOrRagged) {
  const ExampleBatch batch = parse_examples(four_features(), three_examples).value();
  expect_three_examples(batch);
  for (const auto& [name, tensor] : batch.values) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.bytes().data()) % 64, 0U) << name;
  }
}

TEST(Examples, NoneGiveEmptyTensors) {
  const ExampleBatch batch = parse_examples(four_features(), {}).value();
  EXPECT_EQ(batch.values.find("point")->shape(), (Shape{0, 2}));
  EXPECT_EQ(batch.values.find("words")->shape(), Shape{0});
  EXPECT_EQ(elements<std::int64_t>(*batch.row_splits.find("ids")), Integers{0});
  EXPECT_TRUE(parse_examples({}, three_examples).value().values.empty());
}

TEST(Examples, AReusedBatchAllocatesNothing) {
#ifdef HAS_FIXED_OPERATOR_NEW
  GTEST_SKIP() << "allocations cannot be counted";
#endif
  const ExampleParser parser = ExampleParser::create(four_features()).value();
  std::vector<std::string> examples = three_examples;
  examples.push_back(three_examples[0] + three_examples[2]);  // which is not the usual layout
  const std::vector<Bytes> spans = spans_of(examples);
  const auto addresses = [](const ExampleBatch& batch) {
    std::vector<const std::byte*> all;
    for (const auto& named : batch.values) all.push_back(named.second.bytes().data());
    for (const auto& named : batch.row_splits) all.push_back(named.second.bytes().data());
    return all;
  };
  ExampleBatch batch;
  const std::size_t at_first = allocations;
  ASSERT_TRUE(succeeded(parser.parse(spans, batch)));
  ASSERT_GT(allocations, at_first);
  const auto first_addresses = addresses(batch);

  const std::size_t before = allocations;
  const bool parsed = parser.parse(spans, batch) && parser.parse(std::span(spans).first(3), batch);
  EXPECT_EQ(allocations, before);
  ASSERT_TRUE(parsed);
  EXPECT_EQ(addresses(batch), first_addresses);
  expect_three_examples(batch);
}

TEST(Examples, TheNextParseLeavesAloneWhatHasBeenCopied) {
  const ExampleParser parser = ExampleParser::create(four_features()).value();
  ExampleBatch batch;
  batch.values.set("stranger", tensor_of<float>({1}, {}));
  batch.row_splits.set("point", tensor_of<float>({1}, {}));
  ASSERT_TRUE(succeeded(parser.parse(spans_of(three_examples), batch)));
  const ExampleBatch kept = batch;
  ASSERT_TRUE(succeeded(parser.parse(spans_of({three_examples[2], three_examples[0]}), batch)));
  expect_three_examples(kept);
  EXPECT_EQ(elements<std::int64_t>(*batch.values.find("ids")), (Integers{7, 1, -2, 300}));
}

TEST(Examples, MayLieInTheBatchThatTheyAreParsedInto) {
  const ExampleParser parser = ExampleParser::create({{"inner", DType::string}}).value();
  const std::string inner = example_of(entry("inner", bytes_list({std::string(99, 'x'), "y"})));
  ExampleBatch batch;
  ASSERT_TRUE(
      succeeded(parser.parse(spans_of({example_of(entry("inner", bytes_list({inner})))}), batch)));
  ASSERT_TRUE(succeeded(parser.parse(std::vector(2, batch.values.find("inner")->bytes()), batch)));
  EXPECT_EQ(batch.values.find("inner")->strings().value()[2], std::string(99, 'x'));
}

TEST(Examples, AnErrorNamesTheExampleAndTheFeatureAndEmptiesTheBatch) {
  const auto error_of = [](const std::string& feature, DType dtype = DType::int64) {
    return parse_examples({{"x", dtype, Shape{2}}}, {example_of(entry("x", int64_list({1, 2}))),
                                                     example_of(entry("x", feature))});
  };
  const std::string place = "Example 1: feature \"x\": ";
  EXPECT_TRUE(refused(error_of(""), ErrorCode::not_found, place + "it is absent"));
  EXPECT_TRUE(
      refused(error_of(int64_list({})), ErrorCode::invalid_tensor, place + "expected 2 values"));
  EXPECT_TRUE(refused(error_of(int64_list({1, 2, 3})), ErrorCode::invalid_tensor, "found 3"));
  EXPECT_TRUE(refused(error_of(float_list({1, 2})), ErrorCode::type_mismatch,
                      place + "expected int64_list"));
  EXPECT_TRUE(refused(error_of(int64_list({1, 128}), DType::int8), ErrorCode::lossy, place));
  EXPECT_TRUE(
      refused(error_of(bytes_field(3, bytes_field(1, "\1\x80"))), ErrorCode::malformed, place));

  ExampleBatch batch = parse_examples(four_features(), three_examples).value();
  EXPECT_FALSE(ExampleParser::create({{"ids", DType::string}})
                   .value()
                   .parse(spans_of(three_examples), batch));
  EXPECT_TRUE(batch.values.empty() && batch.row_splits.empty());
}

TEST(Examples, BadSpecsAreRefusedByName) {
  const auto error_of = [](FeatureSpec spec) {
    return ExampleParser::create({{"ok"}, std::move(spec)});
  };
  EXPECT_TRUE(refused(error_of({"ok"}), ErrorCode::invalid_tensor, "twice"));
  EXPECT_TRUE(refused(error_of({"x", DType::complex64}), ErrorCode::unsupported, "feature \"x\""));
  EXPECT_TRUE(refused(error_of({"x", DType::float32, Shape{-1}}), ErrorCode::invalid_tensor,
                      "feature \"x\""));
  EXPECT_TRUE(refused(error_of({"x", DType::float32, {}, tensor_of<float>({1}, {})}),
                      ErrorCode::invalid_tensor, "ragged"));
  EXPECT_TRUE(refused(error_of({"x", DType::float32, Shape{3}, tensor_of<float>({1, 2}, {2})}),
                      ErrorCode::invalid_tensor, "[2]"));
  EXPECT_TRUE(refused(error_of({"x", DType::int64, Shape{}, tensor_of<float>({1}, {})}),
                      ErrorCode::unsupported, "fallback"));
}

TEST(Examples, GiveProtobufsValuesWhereTensorFlowDropsSome) {
  const auto ids_of = [](const std::string& example) {
    const ExampleBatch batch = parse_examples({{"x", DType::int64}}, {example}).value();
    return elements<std::int64_t>(*batch.values.find("x"));
  };
  const std::string runs =
      bytes_field(1, varints({1, 2})) + number_field(1, 3) + bytes_field(1, varints({4}));
  EXPECT_EQ(ids_of(example_of(entry("x", bytes_field(3, runs)))), (Integers{1, 2, 3, 4}));
  EXPECT_EQ(ids_of(example_of(
                entry("x", int64_list({1}) + float_list({5}) + int64_list({2}) + int64_list({3})))),
            (Integers{2, 3}));
  EXPECT_EQ(ids_of(example_of(entry("x", int64_list({1})) + entry("x", ""))), Integers{});
  EXPECT_EQ(ids_of(std::string("\x8a\0", 2) + example_of(entry("x", int64_list({1}))).substr(1)),
            Integers{1});
}

TEST(Examples, AreNeverReadPastTheirEnd) {
  const ExampleParser parser = ExampleParser::create({{"x", DType::int64, Shape{}}}).value();
  ExampleBatch batch;
  for (int bits = 0; bits < 64; ++bits) {
    const std::int64_t value = std::int64_t{1} << bits;
    const std::string example = example_of(entry("x", int64_list({value})));
    for (const Guard guard : {Guard::after, Guard::before}) {
      const GuardedBuffer guarded(detail::bytes_of(example), guard);
      ASSERT_TRUE(succeeded(parser.parse(std::vector<Bytes>(2, guarded.bytes()), batch)));
      EXPECT_EQ(elements<std::int64_t>(*batch.values.find("x")), (Integers{value, value}));
    }
  }
}

TEST(Examples, AgreeWithProtobufOnRandomAndDamagedInput) {
  std::mt19937_64 random(1);
  std::size_t values = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    std::string wire = random_example(seed);
    for (int round = 0; round < 3; ++round, mutate(wire, random)) {
      const ExampleComparison comparison = compare_example(wire);
      ASSERT_EQ(comparison.difference, "") << "seed " << seed << ", round " << round;
      values += comparison.values;
    }
  }
  EXPECT_GT(values, 20000U);
}

TEST(Examples, ThreadsMayShareAParserAndAMovedFromOneGivesAnError) {
  ExampleParser parser = ExampleParser::create(four_features()).value();
  const ExampleParser shared = std::move(parser);
  const auto parse_often = [&] {
    ExampleBatch batch;
    for (int i = 0; i < 200; ++i) shared.parse(spans_of(three_examples), batch).value();
    expect_three_examples(batch);
  };
  const std::jthread other(parse_often);
  parse_often();
  ExampleBatch batch;
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(refused(parser.parse({}, batch), ErrorCode::not_found, "moved from"));
}

TEST(Examples, AreListedWithinTheLimits) {
  const Bytes wire = detail::bytes_of(three_examples[0]);
  EXPECT_TRUE(
      refused(detail::codec::list_features(wire, {.max_tensors = 3}), ErrorCode::limit_exceeded));
  const detail::codec::Feature ids = detail::codec::list_features(wire, {}).value().at(0);
  EXPECT_EQ(outcome(detail::codec::decode_feature(ids, {.convert_to = DType::float32})),
            identity(tensor_of<float>({1, -2, 300}, {3})));
  EXPECT_TRUE(refused(detail::codec::decode_feature(ids, {.limits = {.max_decoded_bytes = 23}}),
                      ErrorCode::limit_exceeded, "ids"));
}

TEST(EncodeExample, WritesEachKindOfNumberToItsList) {
  NamedTensors features;
  features.set("a", tensor_of<std::int8_t>({-1, 2, 3, 4}, {2, 2}));
  features.set("b", tensor_of<double>({0.5}, {}));
  features.set("c", Tensor::allocate(DType::boolean, {2}).value());
  features.set("d", Tensor::allocate(DType::int64, {0}).value());
  features.set("e", Tensor::from_strings({"x", "", "z"}, {3}).value());
  features.set("e", features.find("e")->rows(1, 2).value());
  EXPECT_EQ(encode_example(features).value(),
            example_of(entry("a", int64_list({-1, 2, 3, 4})) + entry("b", float_list({0.5})) +
                       entry("c", int64_list({0, 0})) + entry("d", int64_list({})) +
                       entry("e", bytes_list({"", "z"}))));
}

TEST(EncodeExample, RefusesWhatAnExampleCannotHold) {
  const auto error_of = [](const std::string& name, Tensor tensor) {
    NamedTensors features;
    features.set(name, std::move(tensor));
    return encode_example(features);
  };
  EXPECT_TRUE(
      refused(error_of("x", tensor_of<double>({1, 0.1}, {2})), ErrorCode::lossy, "element 1"));
  EXPECT_TRUE(refused(error_of("x", tensor_of<std::uint64_t>({UINT64_MAX}, {})), ErrorCode::lossy,
                      "feature \"x\""));
  EXPECT_TRUE(refused(error_of("x", Tensor::allocate(DType::complex64, {}).value()),
                      ErrorCode::unsupported));
  EXPECT_TRUE(refused(error_of("\xff", Tensor()), ErrorCode::invalid_tensor, "UTF-8"));
}

}  // namespace
}  // namespace tensorwire::test

#ifndef HAS_FIXED_OPERATOR_NEW
// A tensor's own memory does not come from here, so its address is watched too.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++tensorwire::test::allocations;
  if (void* memory = std::malloc(size == 0 ? 1 : size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size == 0 ? 1 : size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
#endif
