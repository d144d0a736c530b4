#include <map>
#include <random>

#include "codec/example/feature.h"
#include "records/example_reference.h"
#include "support/mutation.h"
#include "support/outcome.h"
#include "tensorwire/example.h"

namespace tensorwire::test {
namespace {

// What protobuf makes of a FeatureList.
struct Steps {
  explicit Steps(const proto::FeatureList& list) {
    bool has_kind = false;
    for (const proto::Feature& step : list.feature()) {
      const Tensor values = values_of(step);
      counts.push_back(values.shape()[0]);
      bytes.push_back(element_bytes(values));
      if (step.kind_case() == proto::Feature::KIND_NOT_SET) {
        lacks_a_list = true;
      } else if (!std::exchange(has_kind, true)) {
        dtype = values.dtype();
      } else if (values.dtype() != dtype) {
        is_mixed = true;
      }
    }
    for (const std::int64_t count : counts) {
      total += count;
      widest = std::max(widest, count);
    }
    for (const std::string& step : bytes) all += step;
  }

  std::int64_t size() const { return std::ssize(counts); }
  bool is_even() const { return total == size() * widest; }

  // The element_bytes of this many zeros or empty strings.
  std::string padding(std::int64_t count) const {
    return std::string(static_cast<std::size_t>(count) * (dtype == DType::float32 ? 4 : 8), '\0');
  }

  DType dtype = DType::float32;
  std::vector<std::int64_t> counts;
  std::vector<std::string> bytes;
  std::string all;
  std::int64_t total = 0;
  std::int64_t widest = 0;
  bool lacks_a_list = false;
  bool is_mixed = false;
};

using StepsByName = std::map<std::string, Steps>;
using Numbers = std::vector<std::int64_t>;

// The batch is the SequenceExample, one with nothing in it, and the first again.
bool column_agrees(const ExampleBatch& batch, const FeatureSpec& spec, const Steps& steps) {
  const auto numbers = [&](const NamedTensors& tensors) {
    return elements<std::int64_t>(tensors.view(spec.name).value());
  };
  const auto values_are = [&](const Shape& shape, const std::string& bytes) {
    return identity(*batch.values.find(spec.name)) ==
           std::string(to_string(spec.dtype)) + to_string(shape) + bytes;
  };
  Numbers step_splits = {0};
  for (int copy = 0; copy < 2; ++copy) {
    for (const std::int64_t count : steps.counts) step_splits.push_back(step_splits.back() + count);
  }
  if (!spec.shape && numbers(batch.step_splits) != step_splits) return false;
  const std::int64_t size = steps.size();
  if (!spec.shape && !spec.pad) {
    return values_are({2 * steps.total}, steps.all + steps.all) &&
           numbers(batch.row_splits) == Numbers{0, size, size, 2 * size};
  }
  std::string padded;
  for (std::size_t i = 0; i < steps.counts.size(); ++i) {
    padded += steps.bytes[i] + steps.padding(steps.widest - steps.counts[i]);
  }
  return values_are({3, size, steps.widest},
                    padded + steps.padding(size * steps.widest) + padded) &&
         numbers(batch.lengths) == Numbers{size, 0, size};
}

std::string sequence_parser_difference(Bytes wire, const StepsByName& lists, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<FeatureSpec> specs;
  bool must_fail = false;
  for (const auto& [name, steps] : lists) {
    if (random() % 4 == 0) continue;
    FeatureSpec spec{.name = name, .dtype = steps.dtype, .sequence = true, .allow_missing = true};
    const bool can_be_fixed = steps.is_even() && !steps.lacks_a_list;
    if (random() % (can_be_fixed ? 2 : 16) == 0) spec.shape = Shape{steps.widest};
    spec.pad = random() % 2 == 0;
    must_fail = must_fail || steps.is_mixed || (spec.shape && !can_be_fixed);
    specs.push_back(spec);
  }
  const ExampleParser parser = ExampleParser::create(specs).value();
  ExampleBatch batch;
  for (int round = 0; round < 2; ++round) {
    const auto parsed = parser.parse(std::vector{wire, Bytes(), wire}, batch);
    if (!parsed) return must_fail ? "" : "parse refuses it: " + describe(parsed.error());
    if (must_fail) return "parse takes steps that do not fit the spec";
    for (const FeatureSpec& spec : specs) {
      if (!column_agrees(batch, spec, lists.at(spec.name))) return "parse differs at " + spec.name;
    }
  }
  return "";
}

std::string listed_steps_difference(const detail::codec::Feature& listed, const Steps& steps) {
  const auto values = detail::codec::decode_feature(listed, {});
  if (steps.is_mixed) return values ? "the listing takes steps of two kinds" : "";
  const Shape shape = steps.is_even() ? Shape{steps.size(), steps.widest} : Shape{steps.total};
  const Tensor lengths = detail::codec::decode_step_lengths(listed).value();
  if (outcome(values) != std::string(to_string(steps.dtype)) + to_string(shape) + steps.all ||
      elements<std::int64_t>(lengths) != steps.counts) {
    return "the listing has other steps";
  }

  NamedTensors lists;
  NamedTensors splits;
  lists.set("x", values->clone().value());
  Numbers starts = {0};
  for (const std::int64_t count : steps.counts) starts.push_back(starts.back() + count);
  if (!steps.is_even()) splits.set("x", tensor_from(starts));
  proto::SequenceExample written;
  const std::string wire = encode_sequence_example({}, lists, splits).value();
  if (!written.ParseFromString(wire) || written.SerializeAsString() != wire) {
    return "protobuf would write other bytes than encode_sequence_example";
  }
  const Steps again(written.feature_lists().feature_list().at("x"));
  return again.counts == steps.counts && again.all == steps.all ? "" : "other steps are written";
}

}  // namespace

ExampleComparison compare_sequence_example(const std::string& wire) {
  silence_protobuf();
  // An allocation of its own, so that a sanitizer sees a read past its end.
  const std::vector<std::byte> bytes(detail::bytes_of(wire).begin(), detail::bytes_of(wire).end());
  const auto listed = detail::codec::list_features(bytes, {});
  proto::SequenceExample example;
  if (!example.ParseFromString(wire)) {
    if (listed) return {"the listing takes what protobuf refuses"};
    for (const DType dtype : {DType::float32, DType::int64, DType::string}) {
      const std::vector<FeatureSpec> specs = {
          {.name = "a", .dtype = dtype, .sequence = true},
          {.name = "b", .dtype = dtype, .shape = Shape{}, .sequence = true, .allow_missing = true}};
      ExampleBatch batch;
      if (ExampleParser::create(specs).value().parse(std::vector<Bytes>(1, bytes), batch)) {
        return {"parse takes what protobuf refuses"};
      }
    }
    return {};
  }
  if (!listed) return {"the listing refuses it: " + describe(listed.error())};

  StepsByName lists;
  for (const auto& named : example.feature_lists().feature_list()) {
    lists.emplace(named.first, Steps(named.second));
  }
  const std::size_t context_size = example.context().feature().size();
  if (listed->size() != context_size + lists.size()) return {"the listing has another size"};
  ExampleComparison comparison = compare_example(wire);
  const detail::codec::Feature* found = listed->data() + context_size;
  for (const auto& [name, steps] : lists) {
    if (found->name != name || !found->is_sequence()) return {"the listing lacks " + name};
    comparison.difference += listed_steps_difference(*found, steps);
    comparison.values += found++->count;
  }
  comparison.difference += sequence_parser_difference(bytes, lists, std::hash<std::string>()(wire));
  return comparison;
}

}  // namespace tensorwire::test
