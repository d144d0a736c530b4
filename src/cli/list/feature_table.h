#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "list/findings.h"
#include "tensorwire/weights.h"

namespace tensorwire::cli {

/// Sums up a record file in one line for each feature. Outside Examples, a feature is whatever has
/// the same name, or else the same place, in each record.
class FeatureTable {
 public:
  explicit FeatureTable(const ListArguments& arguments) : arguments_(arguments) {}

  /// `record` is a number that differs from record to record. `values` is null if they were not
  /// read. `step` is that of an event.
  void add(const WeightEntry& entry, std::size_t record, const Tensor* values,
           const std::optional<std::string>& step);

  /// `specs` are what infer_features gave, if the records are Examples.
  void print(const std::vector<FeatureSpec>& specs);

 private:
  struct Feature {
    Findings findings;
    std::vector<std::int64_t> sizes;  // -1 where they differ
    bool has_one_rank = true;
    std::optional<std::size_t> last_record{};
    std::size_t record_count = 0;
    std::size_t bytes = 0;
    std::string first_step{};
    std::string last_step{};
  };
  // The name, whether it is a feature list, and the dtype, which is none for a bad tensor.
  using Key = std::tuple<std::string, bool, std::optional<DType>>;

  void merge_empty_features();
  static std::string shape_text(const Feature& feature);

  const ListArguments& arguments_;
  std::map<Key, Feature> features_;
  bool has_steps_ = false;
};

}  // namespace tensorwire::cli
