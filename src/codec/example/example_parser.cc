#include <algorithm>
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
  BatchParser(const FeatureTable& table, BatchScratch& scratch)
      : table_(table), columns_(scratch.columns), last_of_name_(scratch.last_of_name) {
    columns_.resize(table.features.size());
    last_of_name_.resize(table.features.size());
  }

  Status run(std::span<const Bytes> examples, ExampleBatch& batch) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const WantedFeature& wanted = table_.features[i];
      if (Status opened = columns_[i].open(wanted, examples.size(), batch); !opened) {
        return in_feature(wanted.name, std::move(opened).error());
      }
    }
    drop_other_tensors(batch);
    for (std::size_t row = 0; row < examples.size(); ++row) {
      const auto found = read_usual_example(examples[row], row, table_, columns_.data());
      if (found == columns_.size()) continue;
      if (Status read = found ? add_absent_rows(row) : read_any(examples[row], row); !read) {
        return in_context("Example " + std::to_string(row), std::move(read).error());
      }
    }
    for (const BatchColumn& column : columns_) column.close();
    return {};
  }

 private:
  // The batch may have been another parser's, or have been added to.
  void drop_other_tensors(ExampleBatch& batch) const {
    std::erase_if(NamedAccess::tensors(batch.values), [&](const auto& named) {
      return table_.find(named.first) == FeatureTable::absent;
    });
    std::erase_if(NamedAccess::tensors(batch.row_splits), [&](const auto& named) {
      const std::uint32_t index = table_.find(named.first);
      return index == FeatureTable::absent || !columns_[index].is_ragged();
    });
  }

  Status add_absent_rows(std::size_t row) {
    for (BatchColumn& column : columns_) {
      if (column.rows != row) continue;
      if (Status added = column.add_absent_row(); !added) {
        return in_feature(column.wanted->name, std::move(added).error());
      }
    }
    return {};
  }

  Status read_any(Bytes example, std::size_t row) {
    std::ranges::fill(last_of_name_, Feature());
    TW_TRY(for_each_feature(example, depth_allowed({}), [&](const Feature& feature) {
      const std::uint32_t index = table_.find(feature.name);
      if (index != FeatureTable::absent) last_of_name_[index] = feature;
      return Status();
    }));
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      BatchColumn& column = columns_[i];
      if (column.rows != row) column.drop_row();
      if (Status added = column.add_row(last_of_name_[i]); !added) {
        return in_feature(column.wanted->name, std::move(added).error());
      }
    }
    return {};
  }

  const FeatureTable& table_;
  std::vector<BatchColumn>& columns_;
  std::vector<Feature>& last_of_name_;
};

// A feature of the last batch may hold Examples itself.
bool batch_holds_any_of(const ExampleBatch& batch, std::span<const Bytes> examples) {
  return std::ranges::any_of(batch.values, [&](const auto& named) {
    const SharedTensor& tensor = named.second;
    return tensor.dtype() == DType::string && overlaps(examples, tensor.bytes());
  });
}

}  // namespace
}  // namespace detail::codec

using namespace detail::codec;

Result<ExampleParser> ExampleParser::create(std::vector<FeatureSpec> features) {
  return guarded([&]() -> Result<ExampleParser> {
    auto table = FeatureTable::make(std::move(features));
    TW_TRY(table);
    ExampleParser parser;
    parser.table_ = std::make_shared<const FeatureTable>(std::move(*table));
    return parser;
  });
}

Result<void> ExampleParser::parse(std::span<const Bytes> examples, ExampleBatch& reused) const {
  Result<void> parsed = guarded([&]() -> Result<void> {
    if (!table_) return fail(ErrorCode::not_found, 0, "the parser has been moved from");
    // While a copy shares the tensors, their memory is left alone.
    const NamedTensors input =
        batch_holds_any_of(reused, examples) ? reused.values : NamedTensors();
    thread_local BatchScratch scratch;
    return BatchParser(*table_, scratch).run(examples, reused);
  });
  if (!parsed) reused = {};
  return parsed;
}

}  // namespace tensorwire
