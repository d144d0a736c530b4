#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/comparison.h"
#include "cli/failure.h"
#include "cli/input_file.h"
#include "cli/print/numbers.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "cli/print/table.h"
#include "model/keyed_weights.h"

namespace tensorwire::cli {
namespace {

struct Model {
  explicit Model(const ReadArguments& arguments)
      : document(InputFile(arguments, InputFile::Wanted::weights).whole()),
        weights(keyed_weights(*document, detail::model::ObjectGraph::left_out).value()) {
    detail::model::Allowance allowance(document->options().limits);
    for (const auto& weight : weights) {
      document->charge(weight.index, document->info(weight.index).dtype, allowance).value();
    }
  }

  Tensor read(std::size_t index) const {
    return document->read(index, document->info(index).dtype, 1).value();
  }

  DocumentPointer document;
  std::vector<detail::model::KeyedWeight> weights;
};

struct Difference {
  std::string_view name;
  const char* kind;
  const TensorInfo* a;  // null if that model lacks it
  const TensorInfo* b;
  Mismatch mismatch{};
};

std::string type_text(const TensorInfo& info) {
  return std::string(to_string(info.dtype)) + ' ' + to_string(info.shape);
}

std::string difference_text(const Difference& difference) {
  const auto& [name, kind, a, b, mismatch] = difference;
  if (a == nullptr || b == nullptr)
    return a == nullptr ? "only in B: " + type_text(*b) : "only in A: " + type_text(*a);
  if (mismatch.count == 0)
    return kind + (": " + type_text(*a)) + " in A, " + type_text(*b) + " in B";
  return "values: " + std::to_string(mismatch.count) + " of " +
         std::to_string(a->shape.element_count()) + " differ, first at element " +
         std::to_string(mismatch.first) +
         (mismatch.largest ? ", by at most " + number_text(*mismatch.largest, DType::float16) : "");
}

std::string difference_json(const Difference& difference) {
  const auto side = [](const TensorInfo* info) -> std::string {
    if (info == nullptr) return "null";
    JsonObject object;
    object.add("dtype", json_string(to_string(info->dtype)));
    object.add("shape", to_string(info->shape));
    return object.text();
  };
  JsonObject row;
  row.add("name", json_string(difference.name));
  row.add("difference", json_string(difference.kind));
  row.add("a", side(difference.a));
  row.add("b", side(difference.b));
  if (const auto& [count, first, largest] = difference.mismatch; count != 0) {
    row.add("count", std::to_string(count));
    row.add("first", std::to_string(first));
    row.add("max_abs_diff",
            largest && std::isfinite(*largest) ? number_text(*largest, DType::float64) : "null");
  }
  return row.text();
}

std::vector<Difference> compare_models(const Model& a, const Model& b,
                                       std::optional<Tolerance> tolerance) {
  std::map<std::string_view, std::size_t> unmatched;
  for (const auto& [name, index] : b.weights) unmatched.emplace(name, index);
  std::vector<Difference> differences;
  Progress progress("comparing", a.weights.size());
  for (const auto& [name, index] : a.weights) {
    progress.advance();
    const TensorInfo& left = a.document->info(index);
    const auto partner = unmatched.extract(name);
    if (partner.empty()) {
      differences.push_back({name, "only_in_a", &left, nullptr});
      continue;
    }
    const TensorInfo& right = b.document->info(partner.mapped());
    const bool are_numbers = left.dtype != DType::string && right.dtype != DType::string;
    if (left.shape != right.shape) {
      differences.push_back({name, "shape", &left, &right});
    } else if (left.dtype != right.dtype && !(tolerance && are_numbers)) {
      differences.push_back({name, "dtype", &left, &right});
    } else {
      const Tensor first = a.read(index);
      const Tensor second = b.read(partner.mapped());
      const Mismatch mismatch = compare_elements(first, second, tolerance);
      if (mismatch.count != 0) differences.push_back({name, "values", &left, &right, mismatch});
    }
  }
  for (const auto& [name, index] : unmatched) {
    differences.push_back({name, "only_in_b", nullptr, &b.document->info(index)});
  }
  return differences;
}

}  // namespace

int run_diff(const ReadArguments& reading, const DiffArguments& arguments) {
  if (reading.file == "-" && arguments.other == "-") {
    throw Failure("only one of the two can be standard input", bad_usage_status);
  }
  ReadArguments other = reading;
  other.file = arguments.other;
  Model a(reading);
  Model b(other);
  // A file that is one tensor gives it no name to go by.
  if (a.weights.size() == 1 && b.weights.size() == 1) {
    if (a.weights[0].key == ".") a.weights[0].key = b.weights[0].key;
    if (b.weights[0].key == ".") b.weights[0].key = a.weights[0].key;
  }
  std::optional<Tolerance> tolerance;
  if (arguments.atol || arguments.rtol)
    tolerance = {arguments.atol.value_or(0), arguments.rtol.value_or(0)};
  const std::vector<Difference> differences = compare_models(a, b, tolerance);

  Table table;
  std::size_t names = a.weights.size();
  for (const Difference& difference : differences) {
    if (difference.a == nullptr) ++names;
    if (arguments.json) {
      print((&difference == differences.data() ? "[\n  " : ",\n  ") + difference_json(difference));
    } else {
      table.add({escaped(difference.name), difference_text(difference)});
    }
  }
  table.flush();
  if (arguments.json) {
    print(differences.empty() ? "[]\n" : "\n]\n");
  } else {
    print(count_text(names, "tensor") + ": " + std::to_string(names - differences.size()) +
          " equal, " + std::to_string(differences.size()) + " different\n");
  }
  return differences.empty() ? success_status : different_status;
}

}  // namespace tensorwire::cli
