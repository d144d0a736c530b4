#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "rows.h"
#include "support/outcome.h"
#include "support/wire.h"
#include "tensorflow.h"
#include "tensorwire/example.pb.h"

namespace tensorwire::bench {
namespace {

constexpr std::size_t batch_size = 1024;

using Random = std::mt19937_64;

struct Column {
  FeatureSpec spec;
  std::function<void(proto::Feature&, Random&)> fill;
  bool is_read = true;
};

using Columns = std::vector<Column>;

Column floats(const std::string& name, const Shape& shape) {
  return {
      {name, DType::float32, shape},
      [count = shape.element_count()](auto& feature, Random& random) {
        for (std::size_t i = 0; i < count; ++i) {
          feature.mutable_float_list()->add_value(static_cast<float>(random() % 2001) / 1000 - 1);
        }
      }};
}

// Without a shape, 0 to 100 of them.
Column integers(const std::string& name, const std::optional<Shape>& shape,
                std::uint64_t (*make)(Random&, std::size_t index)) {
  return {{name, DType::int64, shape}, [=](auto& feature, Random& random) {
            auto& list = *feature.mutable_int64_list();
            for (std::size_t i = 0, count = shape ? shape->element_count() : random() % 101;
                 i < count; ++i) {
              list.add_value(static_cast<std::int64_t>(make(random, i)));
            }
          }};
}

std::uint64_t hashed_id(Random& random, std::size_t /*index*/) { return random(); }

Columns click() {
  Columns columns;
  for (int i = 1; i <= 13; ++i) columns.push_back(floats("I" + std::to_string(i), {}));
  for (int i = 1; i <= 26; ++i)
    columns.push_back(integers("C" + std::to_string(i), Shape{}, hashed_id));
  return columns;
}

Columns text() {
  return {integers("input_ids", Shape{512},
                   [](Random& random, std::size_t) { return random() % 30522; }),
          integers("input_mask", Shape{512}, [](Random&, std::size_t) { return std::uint64_t{1}; }),
          integers("segment_ids", Shape{512},
                   [](Random&, std::size_t i) { return std::uint64_t{i / 256}; })};
}

Columns ragged() {
  Columns columns = {floats("embedding", Shape{256})};
  for (int i = 0; i < 8; ++i)
    columns.push_back(integers("history_" + std::to_string(i), {}, hashed_id));
  return columns;
}

Columns words() {
  const auto fill = [](proto::Feature& feature, Random& random) {
    for (auto count = 1 + random() % 60; count > 0; --count) {
      feature.mutable_bytes_list()->add_value(
          std::string(1 + random() % 10, static_cast<char>('a' + random() % 26)));
    }
  };
  return {{{"tokens", DType::string}, fill},
          integers("label", Shape{}, [](Random& random, std::size_t) { return random() % 10; })};
}

Columns one_of_ragged() {
  Columns columns = ragged();
  for (std::size_t i = 1; i < columns.size(); ++i) columns[i].is_read = false;
  return columns;
}

std::vector<std::string> make_examples(const Columns& columns, bool shuffles) {
  Random random(1);
  std::vector<std::string> examples(batch_size);
  for (std::string& example : examples) {
    std::vector<std::string> entries;
    for (const Column& column : columns) {
      proto::Features one;
      column.fill((*one.mutable_feature())[column.spec.name], random);
      entries.push_back(one.SerializeAsString());
    }
    if (shuffles) std::ranges::shuffle(entries, random);
    for (const std::string& entry : entries) example += entry;
    example = test::bytes_field(1, example);
  }
  return examples;
}

// Generated code, and a copy of each list to memory that is reused.
class GeneratedParser {
 public:
  explicit GeneratedParser(const std::vector<FeatureSpec>& specs)
      : specs_(specs), values_(specs.size()), ends_(specs.size()) {}

  void parse(const std::vector<std::string>& examples, bool on_arena) {
    for (std::string& values : values_) values.clear();
    for (auto& ends : ends_) ends.clear();
    google::protobuf::ArenaOptions options;
    options.initial_block = block_.data();
    options.initial_block_size = block_.size();
    google::protobuf::Arena arena(options);
    for (const std::string& wire : examples) {
      if (on_arena) arena.Reset();
      proto::Example& example = on_arena ? *reused_.New(&arena) : reused_;
      require(example.ParseFromString(wire), "protobuf refuses an Example");
      for (std::size_t i = 0; i < specs_.size(); ++i) {
        append(example.features().feature().at(specs_[i].name), values_[i]);
        if (!specs_[i].shape) ends_[i].push_back(values_[i].size());
      }
    }
  }

  void verify(const ExampleBatch& batch) const {
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      require(values_[i] == test::element_bytes(*batch.values.find(specs_[i].name)),
              "other values");
    }
  }

 private:
  static void append(const proto::Feature& feature, std::string& out) {
    const auto append_all = [&](const auto* values, int count) {
      out.append(reinterpret_cast<const char*>(values),
                 static_cast<std::size_t>(count) * sizeof *values);
    };
    if (feature.has_int64_list())
      return append_all(feature.int64_list().value().data(), feature.int64_list().value_size());
    if (feature.has_float_list())
      return append_all(feature.float_list().value().data(), feature.float_list().value_size());
    for (const std::string& word : feature.bytes_list().value()) {
      const std::uint64_t size = word.size();
      append_all(&size, 1);
      out += word;
    }
  }

  const std::vector<FeatureSpec>& specs_;
  std::vector<std::string> values_;
  std::vector<std::vector<std::size_t>> ends_;
  std::vector<char> block_ = std::vector<char>(1 << 18);
  proto::Example reused_;
};

void run_with_tensorflow(Race& race, std::vector<Contender> contenders,
                         std::optional<Contender> tensorflow, double target) {
  if (tensorflow) {
    contenders.push_back(std::move(*tensorflow));
    race.expect_faster("tensorflow", target);
  } else {
    race.expect_nothing();
  }
  race.run(contenders, batch_size);
}

void race_parsers(Race& race, const Columns& columns, bool shuffles, double target) {
  const std::vector<std::string> examples = make_examples(columns, shuffles);
  std::vector<Bytes> spans;
  for (const std::string& example : examples) spans.push_back(std::as_bytes(std::span(example)));
  std::vector<FeatureSpec> specs;
  for (const Column& column : columns) {
    if (column.is_read) specs.push_back(column.spec);
  }
  const ExampleParser parser = ExampleParser::create(specs).value();
  ExampleBatch batch;
  parser.parse(spans, batch).value();
  GeneratedParser generated(specs);
  generated.parse(examples, false);
  const auto verify = [&] { generated.verify(batch); };

  std::vector<Contender> contenders = {
      {"ours", [&](std::size_t) { parser.parse(spans, batch).value(); }, verify},
      {"protobuf@reused", [&](std::size_t) { generated.parse(examples, false); }, verify},
      {"protobuf@arena", [&](std::size_t) { generated.parse(examples, true); }, verify}};
  run_with_tensorflow(race, std::move(contenders), tensorflow_parser(spans, specs, batch), target);
}

// 100 steps, each of 16 floats and one id.
void race_sequence_parsers(Race& race) {
  const Columns columns = {floats("frames", Shape{16}), integers("ids", Shape{}, hashed_id)};
  Random random(1);
  std::vector<std::string> examples(batch_size);
  std::vector<Bytes> spans;
  for (std::string& example : examples) {
    proto::SequenceExample message;
    for (const Column& column : columns) {
      auto& steps = (*message.mutable_feature_lists()->mutable_feature_list())[column.spec.name];
      for (int i = 0; i < 100; ++i) column.fill(*steps.add_feature(), random);
    }
    example = message.SerializeAsString();
    spans.push_back(std::as_bytes(std::span(example)));
  }
  std::vector<FeatureSpec> specs;
  for (const Column& column : columns) specs.emplace_back(column.spec).sequence = true;
  const ExampleParser parser = ExampleParser::create(specs).value();
  ExampleBatch batch;
  parser.parse(spans, batch).value();

  proto::SequenceExample message;
  std::vector<float> frames;
  std::vector<std::int64_t> ids;
  const auto generated = [&](std::size_t) {
    frames.clear();
    ids.clear();
    for (const std::string& wire : examples) {
      require(message.ParseFromString(wire), "protobuf refuses a SequenceExample");
      const auto& lists = message.feature_lists().feature_list();
      for (const proto::Feature& step : lists.at("frames").feature()) {
        const auto& values = step.float_list().value();
        frames.insert(frames.end(), values.begin(), values.end());
      }
      for (const proto::Feature& step : lists.at("ids").feature()) {
        ids.push_back(step.int64_list().value(0));
      }
    }
  };
  generated(0);
  const auto verify = [&] {
    require(test::elements<float>(*batch.values.find("frames")) == frames &&
                test::elements<std::int64_t>(*batch.values.find("ids")) == ids,
            "other values");
  };
  run_with_tensorflow(race,
                      {{"ours", [&](std::size_t) { parser.parse(spans, batch).value(); }, verify},
                       {"protobuf", generated, verify}},
                      tensorflow_parser(spans, specs, batch), 4);
}

// From tensors, so protobuf has to fill its message first.
void race_encoders(Race& race, const Columns& columns) {
  const std::string wire = make_examples(columns, false)[0];
  std::vector<FeatureSpec> specs;
  for (const Column& column : columns) specs.push_back(column.spec);
  ExampleBatch batch;
  ExampleParser::create(specs)
      .value()
      .parse(std::vector(1, std::as_bytes(std::span(wire))), batch)
      .value();

  constexpr std::size_t calls = 100;
  std::string written;
  proto::Example message;
  const auto ours = [&](std::size_t) {
    for (std::size_t i = 0; i < calls; ++i) written = encode_example(batch.values).value();
  };
  const auto generated = [&](std::size_t) {
    for (std::size_t i = 0; i < calls; ++i) {
      for (const auto& [name, tensor] : batch.values) {
        proto::Feature& feature = (*message.mutable_features()->mutable_feature())[name];
        const auto assign = [](auto& list, const auto& values) {
          list.mutable_value()->Assign(values.begin(), values.end());
        };
        if (tensor.dtype() == DType::int64)
          assign(*feature.mutable_int64_list(), *tensor.values<std::int64_t>());
        if (tensor.dtype() == DType::float32)
          assign(*feature.mutable_float_list(), *tensor.values<float>());
      }
      written = message.SerializeAsString();
    }
  };
  const auto verify = [&] {
    GeneratedParser reader(specs);
    reader.parse({written}, false);
    reader.verify(batch);
  };
  race.expect_nothing();
  race.run({{"ours", ours, verify}, {"protobuf", generated, verify}}, calls);
}

}  // namespace

void add_example_rows() {
  struct Workload {
    std::string name;
    Columns (*columns)();
    double target;
  };
  for (const Workload& workload :
       {Workload{"click", click, 5}, {"text", text, 4}, {"ragged", ragged, 4}}) {
    add_row("examples/parse/" + workload.name, 30,
            [=](Race& race) { race_parsers(race, workload.columns(), false, workload.target); });
    add_row("examples/parse/" + workload.name + ", keys shuffled", 30,
            [=](Race& race) { race_parsers(race, workload.columns(), true, workload.target); });
    add_row("examples/encode/" + workload.name, 30,
            [=](Race& race) { race_encoders(race, workload.columns()); });
  }
  add_row("examples/parse/sequences", 15, race_sequence_parsers);
  add_row("examples/parse/words", 30, [](Race& race) { race_parsers(race, words(), false, 1); });
  add_row("examples/parse/ragged, one feature read", 30,
          [](Race& race) { race_parsers(race, one_of_ragged(), false, 1); });
}

}  // namespace tensorwire::bench
