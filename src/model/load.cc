#include "codec/unread/read_together.h"
#include "formats/checkpoint/bundle.h"
#include "formats/table.h"
#include "model/open.h"
#include "model/reading.h"

namespace tensorwire {
namespace detail::model {
namespace {

enum class Fetching : bool { copy, map };

// The weights that are copied, and not mapped.
class CopiedWeights final : public TensorList {
 public:
  explicit CopiedWeights(const Document& document) : document_(document) {}

  void add(std::size_t index, SharedTensor& out) { jobs_.push_back({index, &out}); }

  std::size_t size() const override { return jobs_.size(); }
  Item item(std::size_t i) const override {
    return {*document_[jobs_[i].index].tensor, document_.converted_dtype(jobs_[i].index)};
  }
  Error about(std::size_t i, Error error) const override {
    return document_.about(jobs_[i].index, std::move(error));
  }
  void take(std::size_t i, SharedTensor tensor, const Filled& /*filled*/) override {
    *jobs_[i].out = std::move(tensor);
  }

 private:
  struct Job {
    std::size_t index;
    SharedTensor* out;
  };

  const Document& document_;
  std::vector<Job> jobs_;
};

// A checkpoint's object graph is among its tensors, so that saving them gives one that restores.
void add_object_graph(const Document& document, std::vector<KeyedWeight>& weights) {
  if (document.format == nullptr || document.format->list != CheckpointFormat::list) return;
  if (const auto index = document.find_path(checkpoint::object_graph_key)) {
    weights.push_back({std::string(checkpoint::object_graph_key), *index});
  }
}

// Mapping takes no memory, but verifying reads. Only tensors that share bytes can make that long.
Result<std::optional<SharedTensor>> map_within(const Document& document, std::size_t index,
                                               Allowance& verified) {
  const FileTensor& tensor = *document[index].tensor;
  if (document.options().verify && tensor.stored_checksum()) {
    Status fits =
        verified.take_stored({tensor.dtype(), tensor.shape()}, document[index].info.wire_size);
    if (!fits) return document.about(index, std::move(fits).error());
  }
  return map_entry(document, index);
}

Result<NamedTensors> fetch_weights(const Document& document, Fetching fetching) {
  auto weights = keyed_weights(document);
  TW_TRY(weights);
  add_object_graph(document, *weights);

  std::vector<SharedTensor> tensors(weights->size());
  CopiedWeights copied(document);
  Allowance verified = document.allowance();
  for (std::size_t place = 0; place < tensors.size(); ++place) {
    const std::size_t index = (*weights)[place].index;
    if (document[index].fault != nullptr) return document.about(index, *document[index].fault);
    if (document[index].tensor == nullptr)
      return document.about(index, document.tensor(index).error());
    auto mapped = fetching == Fetching::map ? map_within(document, index, verified)
                                            : std::optional<SharedTensor>();
    TW_TRY(mapped);
    if (*mapped) {
      tensors[place] = std::move(**mapped);
    } else {
      copied.add(index, tensors[place]);
    }
  }

  const WeightsOptions& options = document.options();
  const Together how{options.decode.out_of_range, options.threads, options.allocator,
                     std::size_t{2} << 20};
  Allowance allowance = document.allowance();
  const auto block_size = charge_together(copied, allowance, how);
  TW_TRY(block_size);
  std::shared_ptr<Memory> block;
  TW_TRY(read_together(copied, *block_size, block, how));

  NamedTensors named;
  named.metadata = document.metadata;
  for (std::size_t place = 0; place < tensors.size(); ++place) {
    named.set(std::move((*weights)[place].key), std::move(tensors[place]));
  }
  return named;
}

Result<NamedTensors> fetch_from(const std::filesystem::path& path, const WeightsOptions& options,
                                Fetching fetching) {
  return guarded([&]() -> Result<NamedTensors> {
    const auto document = open_document(path, options, fetching == Fetching::map);
    TW_TRY(document);
    return fetch_weights(**document, fetching);
  });
}

}  // namespace
}  // namespace detail::model

using namespace detail::model;

Result<NamedTensors> load_weights(const std::filesystem::path& path,
                                  const WeightsOptions& options) {
  return fetch_from(path, options, Fetching::copy);
}

Result<NamedTensors> map_weights(const std::filesystem::path& path, const WeightsOptions& options) {
  return fetch_from(path, options, Fetching::map);
}

Result<NamedTensors> load_weights(const Weights& model) {
  return guarded([&] { return fetch_weights(WeightsAccess::document(model), Fetching::copy); });
}

Result<NamedTensors> map_weights(const Weights& model) {
  return guarded([&] { return fetch_weights(WeightsAccess::document(model), Fetching::map); });
}

}  // namespace tensorwire
