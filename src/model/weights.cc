#include "tensorwire/weights.h"

#include <algorithm>

#include "codec/elements/cast.h"
#include "core/page_pool.h"
#include "model/keyed_weights.h"
#include "model/open.h"
#include "model/tasks.h"

namespace tensorwire {
namespace detail::model {
namespace {

enum class Fetching : bool { copy, map };

// Returns `use(document, index)` for the tensor of this name.
template <class Use>
auto with_named(const std::shared_ptr<const Document>& document, std::string_view name, Use use) {
  return guarded([&]() -> decltype(use(*document, 0)) {
    if (!document) return fail(ErrorCode::not_found, 0, "the Weights have been moved from");
    const auto index = document->find(name);
    TW_TRY(index);
    return use(*document, *index);
  });
}

Result<SharedTensor> shared_copy(const Document& document, std::size_t index, unsigned threads) {
  auto tensor = document.read(index, document.converted_dtype(index), threads);
  TW_TRY(tensor);
  return SharedTensor(std::move(*tensor));
}

// The page faults of many small blocks cost more than reading does, so small tensors share one.
class SharedBlock {
 public:
  static bool takes(const TensorInfo& info) {
    return info.dtype != DType::string && info.decoded_size < huge_page_size;
  }

  /// Gives the tensor's offset.
  std::size_t add(const TensorInfo& info) {
    return std::exchange(size_, size_ + round_up(info.decoded_size, Tensor::alignment));
  }

  Status take_memory() {
    auto memory = allocate_memory(size_);
    TW_TRY(memory);
    *memory_ = std::move(*memory);
    return {};
  }

  Result<SharedTensor> read(const Document& document, std::size_t index, std::size_t offset) const {
    const DType dtype = document.converted_dtype(index);
    const TensorInfo& info = document.info(index);
    const Buffer buffer{dtype, {memory_->get() + offset, info.decoded_size}};
    TW_TRY(document.read(index, dtype, destination_of(buffer), 1));
    TensorView view;
    TensorAccess::point(view, dtype, info.shape, buffer.bytes);
    return SharedTensor(std::move(view), memory_);
  }

 private:
  std::size_t size_ = 0;
  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();
};

// Each thread takes whole tensors. One that would keep the others waiting is cut into parts
// instead.
Status copy_weights(const Document& document, const std::vector<KeyedWeight>& weights,
                    std::span<const std::size_t> places, std::vector<SharedTensor>& tensors) {
  const unsigned threads = document.threads();
  const auto size_at = [&](std::size_t place) {
    return document.info(weights[place].index).decoded_size;
  };
  SharedBlock block;
  std::vector<std::size_t> offsets(weights.size());
  for (const std::size_t place : places) {
    const TensorInfo& info = document.info(weights[place].index);
    if (SharedBlock::takes(info)) offsets[place] = block.add(info);
  }
  if (Status taken = block.take_memory(); !taken)
    return document.about_file(std::move(taken).error());
  const auto copy = [&](std::size_t place, unsigned sharing) -> Status {
    const std::size_t index = weights[place].index;
    auto tensor = SharedBlock::takes(document.info(index))
                      ? block.read(document, index, offsets[place])
                      : shared_copy(document, index, sharing);
    TW_TRY(tensor);
    tensors[place] = std::move(*tensor);
    return {};
  };
  std::size_t total = 0;
  for (const std::size_t place : places) total = saturating_add(total, size_at(place));
  const std::size_t largest_whole = std::max<std::size_t>(total / threads / 8, 16 << 20);

  std::vector<std::size_t> whole;
  for (const std::size_t place : places) {
    if (threads == 1 || size_at(place) <= largest_whole) {
      whole.push_back(place);
    } else {
      TW_TRY(copy(place, threads));
    }
  }
  return run_tasks(whole.size(), threads, [&](std::size_t task) {
    return copy(whole[task], whole.size() == 1 ? threads : 1);
  });
}

Result<NamedTensors> fetch_weights(const std::filesystem::path& path, const WeightsOptions& options,
                                   Fetching fetching) {
  const auto opened = open_document(
      path, {.weights = options, .weights_only = true, .may_map = fetching == Fetching::map});
  TW_TRY(opened);
  const Document& document = **opened;
  auto weights = keyed_weights(document, ObjectGraph::kept);
  TW_TRY(weights);

  // All that is cheap to refuse comes before any memory is taken. What is mapped takes none.
  std::vector<SharedTensor> tensors(weights->size());
  std::vector<std::size_t> copied;
  Allowance allowance(options.decode.limits);
  for (std::size_t place = 0; place < tensors.size(); ++place) {
    const std::size_t index = (*weights)[place].index;
    const DType dtype = document.converted_dtype(index);
    if (auto mapped = fetching == Fetching::map ? document.map(index, dtype) : std::nullopt) {
      tensors[place] = std::move(*mapped);
    } else {
      TW_TRY(document.charge(index, dtype, allowance));
      copied.push_back(place);
    }
  }
  TW_TRY(copy_weights(document, *weights, copied, tensors));

  NamedTensors named;
  for (std::size_t place = 0; place < tensors.size(); ++place) {
    named.set(std::move((*weights)[place].key), std::move(tensors[place]));
  }
  return named;
}

}  // namespace
}  // namespace detail::model

using namespace detail::model;

const std::vector<WeightEntry>& Weights::entries() const& {
  static const std::vector<WeightEntry> none;
  return document_ ? document_->entries() : none;
}

const Weights::Metadata& Weights::metadata() const& noexcept {
  static const Metadata none;
  return document_ ? document_->metadata : none;
}

Result<Tensor> Weights::read(std::string_view name) const {
  return with_named(document_, name, [](const Document& document, std::size_t index) {
    return document.read(index, document.converted_dtype(index), document.threads());
  });
}

Result<Shape> Weights::read_to(std::string_view name, const detail::Destination& out) const {
  const auto read = [&](const Document& document, std::size_t index) -> Result<Shape> {
    const bool is_asked_for =
        out.kind != detail::Destination::Kind::tensor && document.options().convert_to == out.dtype;
    const DType dtype = is_asked_for ? out.dtype : document.converted_dtype(index);
    TW_TRY(document.read(index, dtype, out, document.threads()));
    return document.info(index).shape;
  };
  return emptied_on_failure(out, with_named(document_, name, read));
}

Result<SharedTensor> Weights::map(std::string_view name) const {
  return with_named(document_, name, [](const Document& document, std::size_t index) {
    auto mapped = document.map(index, document.converted_dtype(index));
    return mapped ? std::move(*mapped) : shared_copy(document, index, document.threads());
  });
}

Result<Weights> open_weights(const std::filesystem::path& path, const WeightsOptions& options) {
  return guarded([&]() -> Result<Weights> {
    auto document = open_document(path, {.weights = options});
    TW_TRY(document);
    return Weights(std::move(*document));
  });
}

Result<NamedTensors> load_weights(const std::filesystem::path& path,
                                  const WeightsOptions& options) {
  return guarded([&] { return fetch_weights(path, options, Fetching::copy); });
}

Result<NamedTensors> map_weights(const std::filesystem::path& path, const WeightsOptions& options) {
  return guarded([&] { return fetch_weights(path, options, Fetching::map); });
}

}  // namespace tensorwire
