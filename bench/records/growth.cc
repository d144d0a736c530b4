#include "growth.h"

#include <memory>
#include <vector>

#include "support/files.h"
#include "tensorwire/example.pb.h"
#include "tensorwire/field.h"
#include "tensorwire/records.h"

namespace tensorwire::bench {
namespace {

std::string entry(const std::string& name, const std::string& ids) {
  return nested(1, nested(1, name) + nested(2, nested(3, ids)));
}

// Reads and parses a file that has `count` of this Example.
Work read_examples(std::size_t count, const std::string& example, Compression compression,
                   std::vector<FeatureSpec> specs = {{"ids", DType::int64}}) {
  const auto folder = std::make_shared<const test::ScratchFolder>();
  RecordWriter writer = RecordWriter::create(*folder / "file", {compression}).value();
  while (count-- > 0) writer.write(example).value();
  writer.close().value();
  return [folder, specs = std::move(specs)] {
    const ExampleParser parser = ExampleParser::create(specs).value();
    RecordReader reader = RecordReader::open(*folder / "file").value();
    ExampleBatch batch;
    for (auto examples = reader.next_batch(1024).value(); !examples.empty();
         examples = reader.next_batch(1024).value()) {
      parser.parse(examples, batch).value();
    }
  };
}

Work read_one(const std::string& entries) {
  return read_examples(1, nested(1, entries), Compression::none);
}

template <Compression compression>
Work many_examples(std::size_t count) {
  return read_examples(count, nested(1, entry("ids", nested(1, times(50, "\xac\x02")))),
                       compression);
}

Work empty_records(std::size_t count) { return read_examples(count, "", Compression::none); }
Work one_long_list(std::size_t count) {
  return read_one(entry("ids", nested(1, times(count, "\xac\x02"))));
}
Work one_value_runs(std::size_t count) {
  return read_one(entry("ids", times(count, nested(1, "\x01"))));
}
Work one_key_again(std::size_t count) {
  return read_one(times(count, entry("ids", nested(1, "\x01"))));
}

Work many_features(std::size_t count) {
  std::string entries;
  std::vector<FeatureSpec> specs;
  for (std::size_t i = 0; i < count; ++i) {
    entries += entry(specs.emplace_back(FeatureSpec{std::to_string(i), DType::int64, Shape{}}).name,
                     nested(1, "\x01"));
  }
  return read_examples(1, nested(1, entries), Compression::none, std::move(specs));
}

Work field_in_pieces(std::size_t count) {
  return [wire = times(count, nested(3, nested(1, "\x01")))] {
    decode_field(wire, *proto::Feature::descriptor(), "int64_list.value").value();
  };
}

Work field_of_many_rows(std::size_t count) {
  return [wire = times(count, nested(1, nested(3, nested(1, "\x01"))))] {
    decode_field(wire, *proto::FeatureList::descriptor(), "feature[*].int64_list.value").value();
  };
}

}  // namespace
}  // namespace tensorwire::bench

int main() {
  using namespace tensorwire::bench;
  using tensorwire::Compression;
  start_table();
  report("a file of N Examples", 500'000, many_examples<Compression::none>);
  report("the same with gzip", 500'000, many_examples<Compression::gzip>);
  report("a file of N empty records", 2'000'000, empty_records);
  report("an Example with a list of N ids", 3'000'000, one_long_list);
  report("an Example with N one-value runs", 2'000'000, one_value_runs);
  report("an Example with one key N times", 500'000, one_key_again);
  report("an Example with N features, all read", 20'000, many_features);
  report("a field in a message of N pieces", 2'000'000, field_in_pieces);
  report("a field of N rows", 2'000'000, field_of_many_rows);
}
