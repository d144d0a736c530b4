#include <gtest/gtest.h>

#include <random>

#include "support/wire.h"
#include "weights/models.h"

namespace tensorwire::test {
namespace {

// What a selection should give, worked out one element at a time from the whole tensor.
std::string selected_from(const Tensor& whole, const ReadOptions& options) {
  std::vector<std::vector<std::int64_t>> indices(whole.shape().rank());
  Shape shape;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const Range range =
        axis < options.slice.size() ? options.slice[axis] : Range{0, whole.shape()[axis]};
    for (std::int64_t i = range.begin; i < range.end; ++i) indices[axis].push_back(i);
    if (axis == 0 && options.rows.is_given())
      indices[0].assign(options.rows.begin(), options.rows.end());
    shape.push_back(static_cast<std::int64_t>(indices[axis].size()));
  }
  std::string bytes;
  std::vector<std::string_view> strings;
  const std::size_t size = element_size(whole.dtype());
  for (std::size_t n = 0; n < shape.element_count(); ++n) {
    std::size_t place = 0;
    for (std::size_t axis = indices.size(), rest = n, step = 1; axis-- != 0;) {
      place += static_cast<std::size_t>(indices[axis][rest % indices[axis].size()]) * step;
      rest /= indices[axis].size();
      step *= static_cast<std::size_t>(whole.shape()[axis]);
    }
    if (size == 0) strings.push_back(whole.strings().value()[place]);
    bytes.append(reinterpret_cast<const char*>(whole.bytes().data()) + place * size, size);
  }
  if (size == 0) return identity(Tensor::from_strings(strings, shape).value());
  return identity(TensorView::of(whole.dtype(), shape, std::as_bytes(std::span(bytes))).value());
}

// Gives how many parts it compared.
int expect_parts_match_whole(const std::filesystem::path& file, int rounds, unsigned threads = 1) {
  SCOPED_TRACE(file);
  std::mt19937_64 random(7);
  const auto below = [&](std::int64_t end) {
    return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(end));
  };
  const Weights weights = open_weights(file, {.threads = threads}).value();
  int compared = 0;
  for (std::size_t index = 0; index < weights.size(); index += 1 + weights.size() / 40) {
    const WeightEntry entry = weights.entry(index);
    const Shape& shape = entry.info.shape;
    if (!entry.has_values || shape.rank() == 0 || shape.element_count() == 0) continue;
    for (int round = 0; round < rounds; ++round) {
      ReadOptions options{.out_of_range = OutOfRange::round};
      if (round % 3 == 2 && weights.read(entry.path, {DType::float64, {}, {}, OutOfRange::round}))
        options.convert_to = DType::float64;
      const Tensor whole = weights.read(entry.path, options).value();
      std::vector<std::int64_t> rows(static_cast<std::size_t>(below(6)));
      for (std::int64_t& row : rows) row = below(shape[0]);
      if (round % 2 == 0) options.rows = rows;
      for (std::int64_t axis = 0, axes = round % 2 == 0 ? 0 : 1 + below(std::ssize(shape));
           axis < axes; ++axis) {
        const std::int64_t size = shape[static_cast<std::size_t>(axis)];
        const std::int64_t begin = below(size);
        options.slice.push_back({begin, begin + below(size - begin + 1)});
      }
      EXPECT_TRUE(outcome(weights.read(entry.path, options)) == selected_from(whole, options))
          << entry.path << " in round " << round;
      ++compared;
    }
  }
  return compared;
}

using PartialReads = ModelTest;

TEST_F(PartialReads, MatchTheWholeTensorInEverySampleOfEveryFormat) {
  int compared = 0;
  for (const char* folder : {"weights", "torch"}) {
    std::set<std::string> files;
    for (const auto& row : read_table(own_data() / folder / "manifest.tsv")) files.insert(row[0]);
    for (const std::string& file : files)
      compared += expect_parts_match_whole(own_data() / folder / file, 6);
  }
  EXPECT_GT(compared, 1000);
}

TEST_F(PartialReads, MatchTheWholeTensorWhenItIsLarge) {
  NamedTensors model;
  model.set("wide", counting({40, 3000}));
  model.set("tall", counting({20'000, 3, 2}));
  for (const char* name : {"m.safetensors", "m.npz", "m.pb"}) {
    EXPECT_EQ(expect_parts_match_whole(saved(name, model), 4, 2), 8);
  }
}

TEST_F(PartialReads, MatchTheWholeTensorThroughVarintsAndPacking) {
  const Tensor ids =
      convert(counting({300, 500}, -70'000), DType::float16, OutOfRange::round).value();
  Tensor nibbles = Tensor::allocate(DType::int4, {301, 333}).value();
  for (std::size_t i = 0; i < nibbles.bytes().size(); ++i)
    nibbles.bytes()[i] = static_cast<std::byte>(static_cast<int>(i * 7 % 16) - 8);
  Tensor repeating = Tensor::allocate(DType::int64, {200, 400}).value();
  for (std::size_t i = 0; i < 80'000; ++i)
    repeating.values<std::int64_t>().value()[i] =
        static_cast<std::int64_t>(std::min<std::size_t>(i, 30'000));

  const std::tuple<const Tensor*, Dialect, Encoding> forms[] = {
      {&ids, Dialect::tensorflow, Encoding::typed},
      {&ids, Dialect::onnx, Encoding::typed},
      {&nibbles, Dialect::onnx, Encoding::raw},
      {&nibbles, Dialect::onnx, Encoding::typed},
      {&repeating, Dialect::tensorflow, Encoding::compact}};
  for (const auto& [tensor, dialect, encoding] : forms) {
    save(folder_ / "one.pb", *tensor, {dialect, encoding}).value();
    EXPECT_EQ(outcome(open_weights(folder_ / "one.pb")->read(".")), identity(*tensor));
    EXPECT_EQ(expect_parts_match_whole(folder_ / "one.pb", 6), 6);
  }
}

TEST_F(PartialReads, OutsideTheShapeAreErrorsThatGiveBoth) {
  NamedTensors model;
  model.set("w", counting({4, 3}));
  const Weights weights = open_weights(saved("m.safetensors", model)).value();
  const auto read = [&](const ReadOptions& options) { return weights.read("w", options); };
  const std::vector<std::int64_t> rows{1, 4};
  EXPECT_TRUE(
      refused(read({.slice = {{0, 2}, {1, 4}}}), ErrorCode::type_mismatch, "[4,3], found 1:4"));
  EXPECT_TRUE(refused(read({.slice = {{-1, 2}}}), ErrorCode::type_mismatch, "found -1:2"));
  EXPECT_TRUE(refused(read({.slice = {{3, 2}}}), ErrorCode::type_mismatch, "found 3:2"));
  EXPECT_TRUE(
      refused(read({.slice = {{0, 1}, {0, 1}, {0, 1}}}), ErrorCode::type_mismatch, "[4,3]"));
  EXPECT_TRUE(refused(read({.rows = rows}), ErrorCode::type_mismatch, "[4,3], found row 4"));
  EXPECT_EQ(read({.rows = rows}).error().tensor, "w");
  EXPECT_EQ(read({.rows = std::vector<std::int64_t>()})->shape(), Shape(0, 3));
}

TEST_F(PartialReads, CountAloneAgainstTheLimitsAndFillAnyDestination) {
  NamedTensors model;
  model.set("w", counting({1000, 4}));
  const Weights weights =
      open_weights(saved("m.npz", model), {.decode = {.limits = {.max_decoded_bytes = 64}}})
          .value();
  EXPECT_TRUE(refused(weights.read("w"), ErrorCode::limit_exceeded));
  std::vector<double> out(4);
  EXPECT_EQ(weights.read_into("w", out, {.convert_to = DType::float64, .slice = {{10, 12}, {1, 3}}})
                .value(),
            Shape(2, 2));
  EXPECT_EQ(out, (std::vector<double>{41, 42, 45, 46}));
}

TEST_F(PartialReads, AreVerifiedByTheWholeTensorsChecksumUnlessThatIsOff) {
  NamedTensors model;
  model.set("w", counting({1000, 4}));
  std::string content = file_content(saved("m.npz", model));
  content[content.size() / 2] ^= 1;
  const auto file = folder_.write("m.npz", content);
  EXPECT_TRUE(refused(open_weights(file)->read("w", {.slice = {{0, 1}}}), ErrorCode::malformed,
                      "checksum"));
  EXPECT_TRUE(succeeded(open_weights(file, {.verify = false})->read("w", {.slice = {{0, 1}}})));
}

}  // namespace
}  // namespace tensorwire::test
