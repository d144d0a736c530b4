#include "codec/example/example_parser.h"

#include <algorithm>
#include <set>
#include <string>

#include "codec/example/usual_example.h"
#include "core/named_access.h"
#include "tensorwire/example.h"

namespace tensorwire {
namespace detail::codec {
namespace {

// Kept by each thread, so that a parse allocates nothing and the parser never changes.
struct BatchScratch {
  std::vector<BatchColumn> columns;
  std::vector<Feature> last_of_name;
};

class BatchParser {
 public:
  BatchParser(const ExampleSchema& schema, const NameExample& name_example, BatchScratch& scratch)
      : schema_(schema), name_example_(name_example), last_of_name_(scratch.last_of_name) {
    const std::size_t feature_count = schema.features.features.size();
    scratch.columns.resize(feature_count + schema.feature_lists.features.size());
    columns_ = scratch.columns;
    features_ = columns_.first(feature_count);
    feature_lists_ = columns_.subspan(feature_count);
  }

  Status run(std::span<const Bytes> examples, ExampleBatch& batch) {
    TW_TRY(open_columns(schema_.features, features_, examples.size(), batch));
    TW_TRY(open_columns(schema_.feature_lists, feature_lists_, examples.size(), batch));
    drop_other_tensors(batch.values, [](const WantedFeature&) { return true; });
    drop_other_tensors(batch.row_splits, &WantedFeature::has_row_splits);
    drop_other_tensors(batch.lengths, &WantedFeature::is_padded);
    drop_other_tensors(batch.step_splits, &WantedFeature::has_step_splits);

    const bool has_sequences = !feature_lists_.empty();
    for (std::size_t row = 0; row < examples.size(); ++row) {
      const Bytes example = examples[row];
      auto found = read_usual_example(example, row, schema_.features, features_.data());
      if (found != features_.size()) {
        TW_TRY(finish_row(example, row, Feature::Role::feature, found.has_value()));
      }
      if (!has_sequences) continue;
      found = read_usual_feature_lists(example, row, schema_.feature_lists, feature_lists_.data());
      if (found != feature_lists_.size()) {
        TW_TRY(finish_row(example, row, Feature::Role::feature_list, found.has_value()));
      }
    }
    for (BatchColumn& column : columns_) {
      std::optional<std::size_t> row;
      if (Status closed = column.close(row); !closed) {
        return about_example(row, in_feature(column.wanted->name, std::move(closed).error()));
      }
    }
    return {};
  }

 private:
  static Status open_columns(const FeatureTable& table, std::span<BatchColumn> columns,
                             std::size_t example_count, ExampleBatch& batch) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (Status opened = columns[i].open(table.features[i], example_count, batch); !opened) {
        return in_feature(table.features[i].name, std::move(opened).error());
      }
    }
    return {};
  }

  // The batch may have been another parser's, or have been added to. It has all of ours by now.
  template <class Belongs>
  void drop_other_tensors(NamedTensors& tensors, Belongs belongs) const {
    const auto is_ours = [&](const BatchColumn& column) {
      return std::invoke(belongs, *column.wanted);
    };
    if (std::cmp_equal(std::ranges::count_if(columns_, is_ours), tensors.size())) return;
    std::set<std::string_view> ours;
    for (const BatchColumn& column : columns_) {
      if (is_ours(column)) ours.insert(column.wanted->rename);
    }
    std::erase_if(NamedAccess::tensors(tensors),
                  [&](const auto& named) { return !ours.contains(named.first); });
  }

  // If the Example had the usual layout, only what it lacks is left to add. If not, it is read
  // again, by protobuf's rules.
  Status finish_row(Bytes example, std::size_t row, Feature::Role role, bool was_usual) {
    const bool are_lists = role == Feature::Role::feature_list;
    const std::span<BatchColumn> columns = are_lists ? feature_lists_ : features_;
    const FeatureTable& table = are_lists ? schema_.feature_lists : schema_.features;
    if (!was_usual) {
      last_of_name_.assign(columns.size(), Feature());
      Status read = for_each_feature(example, role, depth_allowed({}), [&](const Feature& feature) {
        const std::uint32_t index = table.find(feature.name);
        if (index != FeatureTable::absent) last_of_name_[index] = feature;
        return Status();
      });
      if (!read) return about_example(row, std::move(read).error());
    }
    const Feature absent;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      BatchColumn& column = columns[i];
      if (!was_usual) {
        column.keep_examples(row);
      } else if ((are_lists ? column.sequences : column.rows) != row) {
        continue;
      }
      const Feature& feature = was_usual ? absent : last_of_name_[i];
      if (Status added = are_lists ? column.add_sequence(feature) : column.add_row(feature);
          !added) {
        return about_example(row, in_feature(column.wanted->name, std::move(added).error()));
      }
    }
    return {};
  }

  Error about_example(std::optional<std::size_t> row, Error error) const {
    return row ? in_context(name_example_(*row), std::move(error)) : std::move(error);
  }

  const ExampleSchema& schema_;
  const NameExample& name_example_;
  std::span<BatchColumn> columns_;
  std::span<BatchColumn> features_;
  std::span<BatchColumn> feature_lists_;
  std::vector<Feature>& last_of_name_;
};

// A feature of the last batch may hold Examples itself.
bool batch_holds_any_of(const ExampleBatch& batch, std::span<const Bytes> examples) {
  return std::ranges::any_of(batch.values, [&](const auto& named) {
    const SharedTensor& tensor = named.second;
    const bool holds_bytes = tensor.dtype() == DType::string || tensor.dtype() == DType::uint8;
    return holds_bytes && overlaps(examples, tensor.bytes());
  });
}

}  // namespace

Status parse_examples(const ExampleSchema& schema, std::span<const Bytes> examples,
                      ExampleBatch& reused, const NameExample& name_example) {
  Status parsed = guarded([&] {
    // While a copy shares the tensors, their memory is left alone.
    const NamedTensors input =
        batch_holds_any_of(reused, examples) ? reused.values : NamedTensors();
    thread_local BatchScratch scratch;
    return BatchParser(schema, name_example, scratch).run(examples, reused);
  });
  if (!parsed) reused = {};
  return parsed;
}

}  // namespace detail::codec

using namespace detail::codec;

Result<ExampleParser> ExampleParser::create(std::vector<FeatureSpec> features) {
  return guarded([&]() -> Result<ExampleParser> {
    auto schema = ExampleSchema::make(std::move(features));
    TW_TRY(schema);
    ExampleParser parser;
    parser.schema_ = std::make_shared<const ExampleSchema>(std::move(*schema));
    return parser;
  });
}

Result<void> ExampleParser::parse(std::span<const Bytes> examples, ExampleBatch& reused) const {
  if (schema_) {
    return parse_examples(*schema_, examples, reused,
                          [](std::size_t row) { return "Example " + std::to_string(row); });
  }
  reused = {};
  return guarded(
      []() -> Status { return fail(ErrorCode::not_found, 0, "the parser has been moved from"); });
}

}  // namespace tensorwire
