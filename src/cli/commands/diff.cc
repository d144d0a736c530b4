#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "failure.h"
#include "input_file.h"
#include "print/numbers.h"
#include "print/output.h"
#include "print/progress.h"
#include "print/table.h"
#include "tensorwire/statistics.h"

namespace tensorwire::cli {
namespace {

// A weight or an attachment. A weight's dtype and shape are known without reading it.
struct Comparable {
  std::string name;
  std::optional<TensorInfo> known;
  std::function<Result<SharedTensor>()> read;
};

std::vector<Comparable> weights_of(const Weights& model) {
  model.check_limits().value();
  std::vector<Comparable> weights;
  for (KeyedWeight& weight : model.keys().value()) {
    WeightEntry entry = model.entry(weight.index);
    if (entry.fault) throw Exception(*entry.fault);
    const auto read = [chosen = Chosen{model, weight.index}]() -> Result<SharedTensor> {
      return SharedTensor(chosen.read().value());
    };
    weights.push_back({std::move(weight.key), std::move(entry.info), read});
  }
  return weights;
}

std::vector<Comparable> attachments_of(const Weights& model, bool with_graph) {
  std::vector<Comparable> attachments;
  bool leaves_graph_out = false;
  for (Attachment& attachment : model.attachments().value()) {
    if (attachment.is_of_graph && !with_graph) {
      leaves_graph_out = true;
    } else {
      attachments.push_back({std::move(attachment.name), std::nullopt, std::move(attachment.read)});
    }
  }
  if (leaves_graph_out) tell("note: only one of the two has a graph, so that is not compared");
  return attachments;
}

// Reads a Comparable once, and only if that is needed.
class Side {
 public:
  explicit Side(const Comparable& comparable) : comparable_(comparable) {}

  const SharedTensor& tensor() {
    if (!tensor_) tensor_ = comparable_.read().value();
    return *tensor_;
  }

  TensorInfo info() {
    if (comparable_.known) return *comparable_.known;
    TensorInfo info;
    info.dtype = tensor().dtype();
    info.shape = tensor().shape();
    return info;
  }

 private:
  const Comparable& comparable_;
  std::optional<SharedTensor> tensor_;
};

struct Difference {
  std::string name;
  const char* kind;
  std::optional<TensorInfo> a;  // none if that model lacks it
  std::optional<TensorInfo> b;
  Mismatch mismatch{};
};

std::string type_text(const TensorInfo& info) {
  return std::string(to_string(info.dtype)) + ' ' + to_string(info.shape);
}

std::string difference_text(const Difference& difference) {
  const auto& [name, kind, a, b, mismatch] = difference;
  if (!a || !b) return !a ? "only in B: " + type_text(*b) : "only in A: " + type_text(*a);
  if (mismatch.count == 0)
    return kind + (": " + type_text(*a)) + " in A, " + type_text(*b) + " in B";
  return "values: " + std::to_string(mismatch.count) + " of " +
         std::to_string(a->shape.element_count()) + " differ, first at element " +
         std::to_string(mismatch.first) +
         (mismatch.largest ? ", by at most " + number_text(*mismatch.largest, DType::float16) : "");
}

std::string difference_json(const Difference& difference) {
  const auto side = [](const std::optional<TensorInfo>& info) -> std::string {
    if (!info) return "null";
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

std::optional<Difference> compare_pair(const Comparable& a, const Comparable& b,
                                       std::optional<Tolerance> tolerance) {
  Side first(a);
  Side second(b);
  const TensorInfo left = first.info();
  const TensorInfo right = second.info();
  // An attachment's integers are axes, shapes or the bytes of a file, for which nothing is close.
  const auto may_be_close = [&](DType dtype) {
    return a.known ? dtype != DType::string : is_floating(dtype);
  };
  if (!may_be_close(left.dtype) || !may_be_close(right.dtype)) tolerance.reset();
  if (left.shape != right.shape) return Difference{a.name, "shape", left, right};
  if (left.dtype != right.dtype && !tolerance) return Difference{a.name, "dtype", left, right};
  const Mismatch mismatch =
      compare(first.tensor().view(), second.tensor().view(), tolerance).value();
  if (mismatch.count == 0) return std::nullopt;
  return Difference{a.name, "values", left, right, mismatch};
}

// Pairs them by name, and adds to `differences`. Gives the number of names in either.
std::size_t compare_all(const std::vector<Comparable>& a, const std::vector<Comparable>& b,
                        std::optional<Tolerance> tolerance, std::vector<Difference>& differences) {
  std::multimap<std::string_view, const Comparable*> unmatched;
  for (const Comparable& right : b) unmatched.emplace(right.name, &right);
  Progress progress("comparing", a.size());
  for (const Comparable& left : a) {
    progress.advance();
    const auto partner = unmatched.lower_bound(left.name);
    if (partner == unmatched.end() || partner->first != left.name) {
      differences.push_back({left.name, "only_in_a", Side(left).info(), std::nullopt});
      continue;
    }
    if (auto found = compare_pair(left, *partner->second, tolerance)) {
      differences.push_back(std::move(*found));
    }
    unmatched.erase(partner);
  }
  for (const auto& [name, right] : unmatched) {
    differences.push_back({right->name, "only_in_b", std::nullopt, Side(*right).info()});
  }
  return a.size() + unmatched.size();
}

}  // namespace

int run_diff(const ReadArguments& reading, const DiffArguments& arguments) {
  if (reading.file == "-" && arguments.other == "-") {
    refuse_usage("only one of the two can be standard input");
  }
  ReadArguments other = reading;
  other.file = arguments.other;
  const Weights a = InputFile(reading).whole();
  const Weights b = InputFile(other).whole();
  std::vector<Comparable> left = weights_of(a);
  std::vector<Comparable> right = weights_of(b);
  // A file that is one tensor gives it no name to go by.
  if (left.size() == 1 && right.size() == 1) {
    if (left[0].name == whole_file) left[0].name = right[0].name;
    if (right[0].name == whole_file) right[0].name = left[0].name;
  }
  std::optional<Tolerance> tolerance;
  if (arguments.atol || arguments.rtol) {
    tolerance = {arguments.atol.value_or(0), arguments.rtol.value_or(0)};
  }

  std::vector<Difference> differences;
  const std::size_t tensors = compare_all(left, right, tolerance, differences);
  const auto has_graph = [](const Weights& model) {
    return model.is_message() && !model.is_tensors_alone();
  };
  const bool with_graph = has_graph(a) == has_graph(b);
  const std::size_t others = compare_all(attachments_of(a, with_graph),
                                         attachments_of(b, with_graph), tolerance, differences);
  if (tensors + others == 0) throw Failure("neither has a tensor, so there is nothing to compare");

  if (arguments.json) {
    for (const Difference& difference : differences) {
      print((&difference == differences.data() ? "[\n  " : ",\n  ") + difference_json(difference));
    }
    print(differences.empty() ? "[]\n" : "\n]\n");
  } else {
    Table table;
    for (const Difference& difference : differences) {
      table.add({escaped(difference.name), difference_text(difference)});
    }
    table.flush();
    print(count_text(tensors, "tensor") +
          (others == 0 ? "" : " and " + count_text(others, "other part")) + ": " +
          std::to_string(tensors + others - differences.size()) + " equal, " +
          std::to_string(differences.size()) + " different\n");
  }
  return differences.empty() ? success_status : different_status;
}

}  // namespace tensorwire::cli
