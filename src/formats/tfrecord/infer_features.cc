#include <map>
#include <set>

#include "codec/example/feature.h"
#include "formats/tfrecord/input_files.h"

namespace tensorwire {
namespace detail::formats {
namespace {

// What the records so far have shown of one feature or feature list.
struct FeatureEvidence {
  ListKind kind = ListKind::none;
  std::size_t examples = 0;            // that have it
  std::optional<std::size_t> count{};  // of values, in each Example or step
  bool is_ragged = false;

  Status add(const Feature& feature) {
    ++examples;
    if (!feature.is_sequence()) return add_row(feature);
    return for_each_step(feature, [&](const Feature& step) { return add_row(step); });
  }

  Status add_row(const Feature& row) {
    if (kind == ListKind::none) kind = row.kind;
    if (row.kind != ListKind::none && row.kind != kind) {
      return fail(ErrorCode::type_mismatch, row.first_list, "expected ", name_of(kind),
                  " as before, found ", name_of(row.kind));
    }
    is_ragged = is_ragged || row.count == 0 || row.count != count.value_or(row.count);
    count = row.count;
    return {};
  }
};

class FeatureSurvey {
 public:
  std::size_t examples() const { return examples_; }

  Status add(Bytes example) {
    ++examples_;
    const auto features = list_features(example, {});
    TW_TRY(features);
    // Protobuf takes nearly any message for an Example that has unknown fields and no features.
    constexpr std::size_t longest_without_features = 4;
    if (features->empty() && example.size() > longest_without_features) {
      return fail(ErrorCode::type_mismatch, 0, "expected an Example, found ", example.size(),
                  " bytes of other fields and no feature");
    }
    for (const Feature& feature : *features) {
      Status added = evidence_[{feature.is_sequence(), std::string(feature.name)}].add(feature);
      if (!added) return in_feature(feature.name, std::move(added).error());
    }
    return {};
  }

  std::vector<FeatureSpec> specs() const {
    std::vector<FeatureSpec> specs;
    for (const auto& [key, seen] : evidence_) {
      // A feature that never had a list has neither values nor a type.
      if (seen.kind == ListKind::none) continue;
      const auto& [is_sequence, name] = key;
      FeatureSpec& spec = specs.emplace_back(FeatureSpec{name, dtype_of_list(seen.kind)});
      spec.sequence = is_sequence;
      const bool is_in_all = seen.examples == examples_;
      if (!seen.is_ragged && (is_in_all || is_sequence)) {
        spec.shape = seen.count == std::size_t{1} ? Shape{} : Shape{seen.count.value_or(0)};
        spec.allow_missing = !is_in_all;
      }
    }
    rename_repeats(specs);
    return specs;
  }

 private:
  // Features come before sequences, so it is a sequence that gets another name.
  static void rename_repeats(std::vector<FeatureSpec>& specs) {
    std::set<std::string> taken;
    std::vector<FeatureSpec*> repeats;
    for (FeatureSpec& spec : specs) {
      if (!taken.insert(spec.name).second) repeats.push_back(&spec);
    }
    for (FeatureSpec* const spec : repeats) {
      spec->rename = spec->name;
      while (!taken.insert(spec->rename).second) spec->rename += "_list";
    }
  }

  std::map<std::pair<bool, std::string>, FeatureEvidence> evidence_;  // by is_sequence and name
  std::size_t examples_ = 0;
};

}  // namespace
}  // namespace detail::formats

using namespace detail::formats;

Result<std::vector<FeatureSpec>> infer_features(const RecordFiles& files, std::size_t examples) {
  return guarded([&]() -> Result<std::vector<FeatureSpec>> {
    const auto found = find_input_files(files);
    TW_TRY(found);
    FeatureSurvey survey;
    for (const RecordInput& file : *found) {
      if (survey.examples() == examples) break;
      auto reader = file.open({});
      TW_TRY(reader);
      for (std::size_t number = 0; survey.examples() != examples; ++number) {
        const auto record = reader->next();
        TW_TRY(record);
        if (!*record) break;
        if (Status added = survey.add(**record); !added) {
          return in_context(file.name + ": record " + std::to_string(number),
                            std::move(added).error());
        }
      }
    }
    return survey.specs();
  });
}

}  // namespace tensorwire
