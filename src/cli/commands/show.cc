#include <string>
#include <utility>

#include "commands/commands.h"
#include "failure.h"
#include "input_file.h"
#include "print/numbers.h"
#include "print/output.h"
#include "print/table.h"
#include "print/value_layout.h"

namespace tensorwire::cli {
namespace {

// One line about a tensor that has elements.
std::string statistics_text(const TensorView& tensor) {
  const DType dtype = tensor.dtype();
  const auto [range, nans, infinities] = summarize(tensor, Infinities::included).value();
  const bool is_complex = dtype == DType::complex64 || dtype == DType::complex128;
  std::string text = dtype == DType::string ? "length: " : is_complex ? "magnitude: " : "";
  text += range ? "min " + bound_text(range->min, dtype) + "  max " +
                      bound_text(range->max, dtype) + "  mean " + mean_text(range->mean)
                : "min nan  max nan  mean nan";
  return text + "  NaN " + std::to_string(nans);
}

class Showing {
 public:
  /// A curve has a line for each scalar of an event, with its step and its value.
  explicit Showing(bool draws_curve) : draws_curve_(draws_curve) {}

  void add_all(const Weights& weights) {
    bool has_values = !weights.is_message();
    for (std::size_t i = 0; i < weights.size() && !has_values; ++i) {
      const WeightEntry entry = weights.entry(i);
      has_values = entry.has_values || entry.fault;
    }
    if (!has_values) {
      return add_paragraph("# " + escaped(weights.kind()) + '\n' + weights.text().value());
    }
    weights.check_limits().value();
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const WeightEntry entry = weights.entry(i);
      if (entry.has_values || entry.fault) {
        add({weights, i}, {});
      } else {
        add_paragraph(heading_of(entry, entry.info.shape) + "\n(no plain values)\n");
      }
    }
  }

  void add(const Chosen& chosen, const Slice& slice) {
    const auto tensor = chosen.read(slice);
    if (!tensor) return faults_.report(tensor.error());
    const WeightEntry entry = chosen.weights.entry(chosen.index);
    const std::optional<std::string> step = step_of(chosen.weights);
    if (step && draws_curve_ && tensor->shape().rank() == 0) {
      if (std::exchange(is_first_, false)) curve_.add({"step", escaped(title_of(entry))});
      return curve_.add({*step, values_text(*tensor)});
    }
    add_paragraph(heading_of(entry, tensor->shape()) +
                  (slice.empty() ? "" : " of " + to_string(entry.info.shape)) +
                  (step ? "  step " + *step : "") + '\n' + values_text(*tensor) + '\n' +
                  (tensor->shape().element_count() == 0 ? "" : statistics_text(*tensor) + '\n'));
  }

  bool is_empty() const { return is_first_ && faults_.count() == 0; }
  void flush() { curve_.flush(); }

  int finish() {
    flush();
    return faults_.finish();
  }

 private:
  static std::string heading_of(const WeightEntry& entry, const Shape& shape) {
    std::string heading = entry.path == whole_file ? "" : escaped(entry.path) + "  ";
    if (!entry.name.empty() && entry.name != entry.path) heading += escaped(entry.name) + "  ";
    return heading.append(to_string(entry.info.dtype)) + ' ' + to_string(shape);
  }

  void add_paragraph(const std::string& text) {
    flush();
    if (!std::exchange(is_first_, false)) print("\n");
    print(text);
  }

  bool draws_curve_;
  Table curve_;
  Faults faults_;
  bool is_first_ = true;
};

}  // namespace

int run_show(const ReadArguments& reading, const Selection& selection) {
  InputFile input(reading, {}, selection.tensor);
  const auto& [tensor, slice] = selection;
  const bool of_every_record = tensor && input.has_records() && !tensor->starts_with("record[");
  Showing showing(of_every_record);
  if (!selection.is_given()) {
    while (const auto weights = input.next()) showing.add_all(*weights);
  } else if (of_every_record) {
    try {
      while (const auto record = input.next()) {
        for (const std::size_t index : record->find_all(*tensor))
          showing.add({*record, index}, slice);
      }
    } catch (const Exception&) {
      showing.flush();
      throw;
    }
    if (showing.is_empty()) input.refuse_unknown(*tensor);
  } else {
    showing.add(input.choose(tensor), slice);
  }
  return showing.finish();
}

}  // namespace tensorwire::cli
