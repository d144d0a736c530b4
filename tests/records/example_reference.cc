#include "records/example_reference.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <map>
#include <random>

#include "codec/example/feature.h"
#include "support/mutation.h"
#include "support/outcome.h"

namespace tensorwire::test {
namespace {

bool has_list(const proto::Feature& feature) {
  return feature.kind_case() != proto::Feature::KIND_NOT_SET;
}

using FeaturesByName = std::map<std::string, proto::Feature>;

// Asks for a random part of the features, each in a random way, of the Example given three times.
std::string parser_difference(Bytes wire, const FeaturesByName& features, std::mt19937_64& random) {
  std::vector<FeatureSpec> specs;
  std::map<std::string, std::string> expected;
  bool must_fail = false;
  for (const auto& [name, feature] : features) {
    if (random() % 4 == 0) continue;
    Tensor values = values_of(feature);
    const std::size_t count = values.shape().element_count();
    FeatureSpec& spec = specs.emplace_back(FeatureSpec{name, values.dtype()});
    if (random() % 4 == 0 && spec.dtype != DType::string) {
      spec.dtype = spec.dtype == DType::int64 ? DType::int32 : DType::float16;
    }
    if (random() % 2 == 0) spec.shape = Shape{count};
    const auto converted = convert(values, spec.dtype);
    must_fail = must_fail || !converted || (spec.shape && !has_list(feature));
    if (random() % 32 == 0) {
      spec.shape = Shape{count + 1};
      must_fail = true;
    }
    if (!converted) continue;
    const std::string row = element_bytes(*converted);
    expected[name] = std::string(to_string(spec.dtype)) +
                     to_string(spec.shape ? Shape{3, count} : Shape{3 * count}) + row + row + row;
  }

  const ExampleParser parser = ExampleParser::create(specs).value();
  ExampleBatch batch;
  for (int round = 0; round < 2; ++round) {  // only the second finds room for everything
    const auto parsed = parser.parse(std::vector<Bytes>(3, wire), batch);
    if (!parsed) return must_fail ? "" : "parse refuses it: " + describe(parsed.error());
    if (must_fail) return "parse takes values that do not fit the spec";
    for (const FeatureSpec& spec : specs) {
      if (identity(*batch.values.find(spec.name)) != expected[spec.name]) {
        return "parse gives other values for " + spec.name;
      }
      if (spec.shape) continue;
      const std::int64_t count = batch.values.find(spec.name)->shape()[0] / 3;
      const std::vector<std::int64_t> splits = {0, count, 2 * count, 3 * count};
      if (elements<std::int64_t>(*batch.row_splits.find(spec.name)) != splits) {
        return "parse gives other row splits for " + spec.name;
      }
    }
  }
  return "";
}

std::string encoder_difference(const FeaturesByName& features) {
  NamedTensors tensors;
  proto::Example expected;
  auto& map = *expected.mutable_features()->mutable_feature();
  for (const auto& [name, feature] : features) {
    if (!has_list(feature)) continue;
    tensors.set(name, values_of(feature));
    map[name] = feature;
  }
  expected.DiscardUnknownFields();
  const std::string wire = encode_example(tensors).value();
  proto::Example found;
  if (!found.ParseFromString(wire)) return "protobuf refuses what encode_example wrote";
  // Versions of protobuf disagree on the order of a key and its own prefix.
  const auto sorted = [](const proto::Example& example) {
    std::string bytes;
    google::protobuf::io::StringOutputStream output(&bytes);
    google::protobuf::io::CodedOutputStream stream(&output);
    stream.SetSerializationDeterministic(true);
    const bool written = example.SerializeToCodedStream(&stream);
    stream.Trim();
    return written ? bytes : "";
  };
  const std::string reference = sorted(expected);
  return sorted(found) == reference && wire.size() == reference.size() ? ""
                                                                       : "encode_example differs";
}

class RandomExamples {
 public:
  explicit RandomExamples(std::uint64_t seed) : random_(seed), is_odd_(seed % 2 != 0) {}

  std::string example() {
    return repeated([&] { return nested(1, entries(false)); });
  }

  std::string sequence_example() {
    const std::string context = random_() % 4 == 0 ? "" : example();
    const std::string lists = repeated([&] { return nested(2, entries(true)); });
    return oddly(8) ? lists + context : context + lists;
  }

 private:
  bool oddly(unsigned one_in) { return is_odd_ && random_() % one_in == 0; }

  std::string unknown() {
    if (!oddly(12)) return "";
    return random_() % 2 == 0 ? number_field(9, 7) : tag(8, 3) + number_field(1, 1) + tag(8, 4);
  }

  std::string nested(std::uint32_t number, const std::string& bytes) {
    const std::string padded_tag = {static_cast<char>(number << 3 | 0x82), '\0'};
    const std::string field = bytes_field(number, bytes);
    return unknown() + (oddly(30) ? padded_tag + field.substr(1) : field) + unknown();
  }

  // Usually once.
  template <class Make>
  std::string repeated(Make make) {
    std::string bytes;
    for (auto count = oddly(6) ? random_() % 4 : 1; count > 0; --count) bytes += make();
    return bytes;
  }

  std::string entries(bool of_steps) {
    static const std::vector<std::string> names = {"",
                                                   "a",
                                                   "b",
                                                   "ids",
                                                   "I13",
                                                   "label",
                                                   "\xc3\xa9t\xc3\xa9",
                                                   "input_ids",
                                                   "a name of 17 bytes",
                                                   "image/object/bbox/xmin/normalised",
                                                   "image/object/bbox/ymin/normalised"};
    std::string bytes;
    std::size_t name = random_();
    for (auto count = random_() % 8; count > 0; --count) {
      name += oddly(4) ? random_() : 1;
      const std::string key = oddly(12) ? "" : nested(1, names[name % names.size()]);
      const std::string value = repeated([&] { return nested(2, of_steps ? steps() : feature()); });
      bytes += nested(1, oddly(6) ? value + key : key + value);
    }
    return bytes;
  }

  std::string feature() {
    if (random_() % 12 == 0) return "";
    return repeated([&] {
      const auto kind = static_cast<std::uint32_t>(1 + random_() % 3);
      return nested(kind, repeated([&] { return values(kind); }));
    });
  }

  // They mostly agree in their kind, and often in their number of values.
  std::string steps() {
    const auto kind = static_cast<std::uint32_t>(1 + random_() % 3);
    const auto count = random_() % 2 == 0 ? std::optional(random_() % 4) : std::nullopt;
    std::string bytes;
    for (auto steps = random_() % 6; steps > 0; --steps) {
      bytes += nested(1, random_() % 24 == 0 ? feature() : nested(kind, values(kind, count)));
    }
    return bytes;
  }

  std::string values(std::uint32_t kind, std::optional<std::uint64_t> given_count = {}) {
    const bool packed = kind != 1 && !oddly(4);
    const auto shortest = static_cast<unsigned>(random_() % 64);
    std::string bytes;
    const auto any_count = random_() % 2 == 0 ? 1 : random_() % (2U << random_() % 6);
    for (auto count = given_count.value_or(any_count); count > 0; --count) {
      const std::uint64_t bits = random_() >> (shortest + random_() % (64 - shortest));
      if (kind == 1) bytes += bytes_field(1, std::string(bits % 200, static_cast<char>(bits)));
      if (kind == 2)
        bytes +=
            (packed ? "" : tag(1, 5)) + raw<std::uint32_t>({static_cast<std::uint32_t>(random_())});
      if (kind == 3)
        bytes += (packed ? "" : tag(1, 0)) + varint(random_() % 16 == 0 ? ~bits : bits);
    }
    return packed && (!bytes.empty() || oddly(2)) ? nested(1, bytes) : bytes;
  }

  std::mt19937_64 random_;
  bool is_odd_;
};

}  // namespace

Tensor values_of(const proto::Feature& feature) {
  const auto vector_of = [](const auto& values) {
    const std::span elements(values.data(), static_cast<std::size_t>(values.size()));
    return to_tensor(TensorView::of(elements, Shape{elements.size()}).value()).value();
  };
  if (feature.has_int64_list()) return vector_of(feature.int64_list().value());
  if (!feature.has_bytes_list()) return vector_of(feature.float_list().value());
  const auto& strings = feature.bytes_list().value();
  return Tensor::from_strings(strings, Shape{strings.size()}).value();
}

ExampleComparison compare_example(const std::string& wire) {
  silence_protobuf();
  // An allocation of its own, so that a sanitizer sees a read past its end.
  const std::vector<std::byte> bytes(detail::bytes_of(wire).begin(), detail::bytes_of(wire).end());
  const auto listed = detail::codec::list_features(bytes, {}, true);
  proto::Example example;
  if (!example.ParseFromString(wire)) {
    if (listed) return {"the listing takes what protobuf refuses"};
    // Of the keys that random_example writes, these are asked for in every way that could be quick.
    for (const DType dtype : {DType::float32, DType::int64, DType::string}) {
      ExampleBatch batch;
      const ExampleParser parser =
          ExampleParser::create(
              {{"a", dtype}, {"b", dtype, Shape{}, Tensor::allocate(dtype, {}).value()}})
              .value();
      if (parser.parse(std::vector<Bytes>(1, bytes), batch))
        return {"parse takes what protobuf refuses"};
    }
    return {};
  }
  if (!listed) return {"the listing refuses it: " + describe(listed.error())};

  const FeaturesByName features(example.features().feature().begin(),
                                example.features().feature().end());
  if (listed->size() != features.size()) return {"the listing has another number of features"};
  ExampleComparison comparison;
  auto found = listed->begin();
  for (const auto& [name, feature] : features) {
    if (found->name != name ||
        outcome(detail::codec::decode_feature(*found, {})) != identity(values_of(feature))) {
      return {"the listing differs at " + name};
    }
    comparison.values += found++->count;
  }
  std::mt19937_64 random(std::hash<std::string>()(wire));
  comparison.difference = parser_difference(bytes, features, random) + encoder_difference(features);
  return comparison;
}

std::string random_example(std::uint64_t seed) { return RandomExamples(seed).example(); }

std::string random_sequence_example(std::uint64_t seed) {
  return RandomExamples(seed).sequence_example();
}

}  // namespace tensorwire::test
