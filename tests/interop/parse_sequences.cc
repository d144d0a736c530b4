// Parses batches of SequenceExamples, for test_sequences.py to judge:
//
//   interop_sequences ANSWERS < CASES
//
// A case is a line: a TFRecord file, and then for each feature its name, dtype, "context" or
// "steps", whether it may be missing, and its number of values, which is -1 if it is ragged. Each
// answer is a record: an Example of the batch's tensors and their shapes, or no bytes for a
// refusal. The ragged sequences of a batch that parses are also written anew, to FILE.again.

#include <iostream>
#include <sstream>

#include "tensorwire/records.h"
#include "tensorwire/tensorwire.h"

namespace tw = tensorwire;

namespace {

tw::Tensor vector_of(const std::vector<std::int64_t>& numbers) {
  return tw::to_tensor(tw::TensorView::of(numbers, tw::Shape{numbers.size()}).value()).value();
}

std::vector<tw::FeatureSpec> read_specs(std::istream& words) {
  std::vector<tw::FeatureSpec> specs;
  std::string name, dtype, place;
  bool may_be_missing = false;
  for (int count = 0; words >> name >> dtype >> place >> may_be_missing >> count;) {
    tw::FeatureSpec& spec = specs.emplace_back(tw::FeatureSpec{name});
    if (dtype != "float32") spec.dtype = dtype == "int64" ? tw::DType::int64 : tw::DType::string;
    spec.sequence = place == "steps";
    spec.allow_missing = may_be_missing;
    if (count < 0) continue;
    spec.shape = tw::Shape{count};
    if (may_be_missing && !spec.sequence)
      spec.fallback = tw::Tensor::allocate(spec.dtype, {}).value();
  }
  return specs;
}

std::string answer_of(const tw::ExampleBatch& batch) {
  tw::NamedTensors answer;
  for (const auto& [name, tensor] : batch.values) {
    answer.set(name + "/values", tensor);
    answer.set(name + "/shape", vector_of({tensor.shape().begin(), tensor.shape().end()}));
  }
  for (const auto& [name, tensor] : batch.row_splits) answer.set(name + "/row_splits", tensor);
  for (const auto& [name, tensor] : batch.step_splits) answer.set(name + "/step_splits", tensor);
  for (const auto& [name, tensor] : batch.lengths) answer.set(name + "/lengths", tensor);
  return tw::encode_example(answer).value();
}

std::string ragged_sequences_of(const tw::ExampleBatch& batch, std::size_t row) {
  tw::NamedTensors lists;
  tw::NamedTensors splits;
  for (const auto& [name, tensor] : batch.step_splits) {
    const auto steps = batch.row_splits.find(name)->values<std::int64_t>().value();
    const auto all = tensor.values<std::int64_t>().value();
    std::vector<std::int64_t> own(all.begin() + steps[row], all.begin() + steps[row + 1] + 1);
    const std::int64_t first = own.front();
    for (std::int64_t& split : own) split -= first;
    lists.set(name, batch.values.find(name)->rows(first, own.back()).value());
    splits.set(name, vector_of(own));
  }
  return tw::encode_sequence_example({}, lists, splits).value();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  auto answers = tw::RecordWriter::create(argv[1]).value();
  tw::ExampleBatch batch;
  for (std::string line, file; std::getline(std::cin, line);) {
    std::istringstream words(line);
    words >> file;
    const bool parsed =
        tw::ExampleReader::open(file, read_specs(words)).value().next(batch).has_value();
    answers.write(parsed ? answer_of(batch) : "").value();
    if (!parsed || batch.step_splits.empty()) continue;
    const std::int64_t rows = batch.row_splits.begin()->second.shape()[0] - 1;
    auto again = tw::RecordWriter::create(file + ".again", {.append = true}).value();
    for (std::int64_t row = 0; row < rows; ++row)
      again.write(ragged_sequences_of(batch, row)).value();
  }
  answers.close().value();
}
