#include "list/feature_table.h"

#include <algorithm>

#include "print/table.h"

namespace tensorwire::cli {
namespace {

// As a program would declare the feature to an ExampleParser.
std::string spec_text(const FeatureSpec& spec) {
  std::string text = spec.shape ? "fixed " + to_string(*spec.shape) : "ragged";
  if (spec.sequence) text += " sequence";
  return spec.allow_missing ? text + ", may be missing" : text;
}

}  // namespace

void FeatureTable::add(const WeightEntry& entry, std::size_t record, const Tensor* values,
                       const std::optional<std::string>& step) {
  const std::size_t record_end = entry.path.find(']') + 1;

  const std::string place = entry.path.substr(std::min(record_end + 1, entry.path.size()));
  // The lengths of a ragged feature list's steps are part of that feature.
  if (place.starts_with("feature_lists.") && place.ends_with("].lengths")) return;
  const Key key{!entry.name.empty() ? entry.name
                : place.empty()     ? "record"
                                    : place,
                place.starts_with("feature_lists."),
                entry.fault ? std::nullopt : std::optional(entry.info.dtype)};
  const Shape& shape = entry.info.shape;
  auto found = features_.find(key);
  if (found == features_.end()) {
    found =
        features_.emplace(key, Feature{Findings(arguments_), {shape.begin(), shape.end()}}).first;
  }
  Feature& feature = found->second;
  feature.has_one_rank = feature.has_one_rank && shape.rank() == feature.sizes.size();
  for (std::size_t axis = 0; feature.has_one_rank && axis < shape.rank(); ++axis) {
    if (feature.sizes[axis] != shape[axis]) feature.sizes[axis] = -1;
  }
  if (std::exchange(feature.last_record, record) != record) ++feature.record_count;
  feature.bytes = sum_of_sizes(feature.bytes, entry.info.decoded_size);
  if (values != nullptr) feature.findings.add(*values);
  if (!step) return;
  has_steps_ = true;
  if (feature.first_step.empty()) feature.first_step = *step;
  feature.last_step = *step;
}

std::string FeatureTable::shape_text(const Feature& feature) {
  if (!feature.has_one_rank) return "?";
  std::string text;
  for (const std::int64_t size : feature.sizes) {
    text.append(text.empty() ? "" : ",").append(size < 0 ? "?" : std::to_string(size));
  }
  return '[' + text + ']';
}

// A feature with no list at all is listed as an empty float32, whatever it is in other records.
void FeatureTable::merge_empty_features() {
  for (auto empty = features_.begin(); empty != features_.end();) {
    const auto& [name, is_list, dtype] = empty->first;
    auto other = features_.find({name, is_list, DType::int64});
    if (other == features_.end()) other = features_.find({name, is_list, DType::string});
    if (dtype != DType::float32 || empty->second.bytes != 0 || other == features_.end()) {
      ++empty;
      continue;
    }
    other->second.record_count += empty->second.record_count;
    std::ranges::fill(other->second.sizes, -1);
    empty = features_.erase(empty);
  }
}

void FeatureTable::print(const std::vector<FeatureSpec>& specs) {
  if (features_.empty()) return;
  merge_empty_features();
  std::map<std::pair<std::string, bool>, std::string> spec_texts;
  for (const FeatureSpec& spec : specs) spec_texts[{spec.name, spec.sequence}] = spec_text(spec);

  Table table;
  std::vector<std::string> heading{"name", "dtype", "shape", "records", "size"};
  if (has_steps_) heading.emplace_back("steps");
  Findings(arguments_).append_headings(heading);
  if (!specs.empty()) heading.emplace_back("spec");
  table.add(std::move(heading));
  for (const auto& [key, feature] : features_) {
    const auto& [name, is_list, dtype] = key;
    std::vector<std::string> cells{escaped(name), std::string(dtype ? to_string(*dtype) : "BAD"),
                                   dtype ? shape_text(feature) : "?",
                                   std::to_string(feature.record_count), size_text(feature.bytes)};
    if (has_steps_) {
      const bool has_one = feature.first_step == feature.last_step;
      cells.push_back(feature.first_step + (has_one ? "" : ".." + feature.last_step));
    }
    feature.findings.append_cells(cells, dtype.value_or(DType::float64));
    cells.push_back(spec_texts[{name, is_list}]);
    table.add(std::move(cells));
  }
  table.flush();
}

}  // namespace tensorwire::cli
