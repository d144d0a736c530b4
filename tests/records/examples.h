#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/text.h"
#include "support/wire.h"
#include "tensorwire/example.h"

// Examples and SequenceExamples, put together by hand.
namespace tensorwire::test {

using Integers = std::vector<std::int64_t>;

inline std::string entry(const std::string& name, const std::string& feature) {
  return bytes_field(1, bytes_field(1, name) + bytes_field(2, feature));
}
inline std::string example_of(const std::string& entries) { return bytes_field(1, entries); }
inline std::string int64_list(const Integers& values) {
  return bytes_field(3, values.empty() ? "" : bytes_field(1, varints(values)));
}
inline std::string float_list(const std::vector<float>& values) {
  return bytes_field(2, bytes_field(1, raw(values)));
}
inline std::string bytes_list(const std::vector<std::string>& values) {
  std::string list;
  for (const std::string& value : values) list += bytes_field(1, value);
  return bytes_field(1, list);
}

template <class T>
Tensor tensor_of(const std::vector<T>& values, Shape shape) {
  return to_tensor(TensorView::of(values, std::move(shape)).value()).value();
}

inline std::vector<Bytes> spans_of(const std::vector<std::string>& examples) {
  std::vector<Bytes> spans;
  for (const std::string& example : examples) spans.push_back(detail::bytes_of(example));
  return spans;
}

inline Result<ExampleBatch> parse_examples(std::vector<FeatureSpec> specs,
                                           const std::vector<std::string>& examples) {
  ExampleBatch batch;
  auto parsed = ExampleParser::create(std::move(specs)).value().parse(spans_of(examples), batch);
  if (!parsed) return parsed.error();
  return batch;
}

inline std::string steps_of(const std::vector<std::string>& features) {
  std::string steps;
  for (const std::string& feature : features) steps += bytes_field(1, feature);
  return steps;
}

inline std::string sequence_of(const std::string& context, const std::string& lists) {
  return bytes_field(1, context) + bytes_field(2, lists);
}

}  // namespace tensorwire::test
