#include "formats/checkpoint/bundle.h"
#include "formats/table.h"
#include "message/path.h"
#include "model/reading.h"

namespace tensorwire {
namespace detail::model {
namespace {

namespace fs = std::filesystem;

Status save_tensors(Saving saving, const SaveOptions& options) {
  const fs::path& path = saving.path;
  const Status saved = [&]() -> Status {
    TW_TRY(saving.check_expendable(path));
    if (!is_weights_name(path)) {
      return fail(
          ErrorCode::unsupported, 0,
          "expected a name that ends in .safetensors, .npz or .pb, or in .index for a checkpoint");
    }
    TW_TRY(check_name_is_free(path));
    if (options.max_shard_bytes != 0 && !has_extension(path, SafetensorsFormat::extensions))
      return fail(ErrorCode::unsupported, 0, "only .safetensors can be written in shards");
    if (!options.metadata.empty() && has_extension(path, CheckpointFormat::extensions))
      return fail(ErrorCode::unsupported, 0, "a checkpoint holds no metadata");
    // What an index of shards says of their size does not hold for another file.
    saving.metadata.erase("total_size");
    for (const auto& [key, value] : options.metadata) saving.metadata[key] = value;
    return format_named_by<Format>(path)->save(saving);
  }();
  return saved ? Status() : in_context(path.native(), saved.error());
}

Target saved_as(DType dtype, const SaveOptions& options) {
  return {conversion_of_kind(dtype, options.convert_to).value_or(dtype), options.out_of_range};
}

Status report(const SaveOptions& options, std::size_t& done, std::size_t total) {
  return options.on_progress ? options.on_progress(std::min(done++, total), total) : Status();
}

// A file of the input may go only if the output, at `out`, is that whole model again.
Status check_input_can_lose(const Document& document, const fs::path& out, const fs::path& path) {
  const ModelFiles::Holding holding = document.files.holds(path);
  if (holding == ModelFiles::Holding::no ||
      (path == out && holding == ModelFiles::Holding::as_first && document.is_tensors_alone))
    return {};
  const WeightsOptions& options = document.options();
  if (path != out && document.kind == "sharded safetensors" && options.include.empty() &&
      options.exclude.empty())
    return {};
  return fail(ErrorCode::unsupported, 0, "the output ", path == out ? "is" : "replaces",
              " a file of the input, which would lose what is not among the weights written");
}

// TensorFlow restores a variable by its key, and finds that in the object graph.
void key_as_in_checkpoint(const Document& document, std::vector<KeyedWeight>& weights) {
  const auto graph = document.find_path(checkpoint::object_graph_key);
  if (!graph || document[*graph].role != WeightRole::bookkeeping) return;
  std::vector<std::size_t> others{*graph};
  for (auto& [key, index] : weights) {
    // The constants of a SavedModel's graph are not the checkpoint's.
    if (document[index].places == Places::by_name) key = document.path(index);
    if (document[index].copy != 0) others.push_back(document[index].copy - 1);
  }
  for (const std::size_t index : others) weights.push_back({document.path(index), index});
}

}  // namespace
}  // namespace detail::model

using namespace detail::model;

bool is_weights_name(const std::filesystem::path& path) {
  const Format* const format = format_named_by<Format>(path);
  return format != nullptr && format->save != nullptr;
}

Result<void> save_weights(const std::filesystem::path& path, const NamedTensors& tensors,
                          const SaveOptions& options) {
  return guarded([&]() -> Status {
    std::vector<TensorToSave> to_save;
    std::vector<DType> dtypes;
    std::size_t done = 0;
    for (const auto& named : tensors) {
      const SharedTensor& tensor = named.second;
      const auto fetch = [&]() -> Result<SharedTensor> {
        TW_TRY(report(options, done, tensors.size()));
        return tensor;
      };
      to_save.push_back({named.first, saved_as(tensor.dtype(), options), tensor.shape(), fetch});
      dtypes.push_back(tensor.dtype());
    }
    if (Status applies = check_conversion_applies(dtypes, options.convert_to); !applies) {
      return in_context(path.native(), std::move(applies).error());
    }
    const auto expendable = [](const std::filesystem::path&) { return Status(); };
    return save_tensors(
        {path, to_save, tensors.metadata, options.permissions, options.max_shard_bytes, expendable},
        options);
  });
}

Result<void> save_weights(const std::filesystem::path& path, const Weights& model,
                          const SaveOptions& options) {
  return guarded([&]() -> Status {
    const Document& document = WeightsAccess::document(model);
    auto weights = keyed_weights(document);
    TW_TRY(weights);
    if (has_extension(path, CheckpointFormat::extensions)) key_as_in_checkpoint(document, *weights);

    std::vector<TensorToSave> to_save;
    std::vector<DType> dtypes;
    std::size_t done = 0;
    Allowance allowance = document.allowance();
    for (auto& [key, index] : *weights) {
      // A file that is one tensor gives it no name but its own.
      if (key == root_path)
        key = document.files.paths().empty() ? "tensor" : document.files.paths().front().stem();
      dtypes.push_back(document.converted_dtype(index));
      const Target target = saved_as(dtypes.back(), options);
      TW_TRY(charge_entry(document, index, target.dtype, allowance));
      ReadOptions reading{.convert_to = target.dtype};
      if (options.out_of_range != OutOfRange::error) reading.out_of_range = options.out_of_range;
      const auto fetch = [&, entry = index, reading]() -> Result<SharedTensor> {
        TW_TRY(report(options, done, weights->size()));
        Tensor tensor;
        TW_TRY(model.read_entry(entry, tensor, reading));
        return SharedTensor(std::move(tensor));
      };
      to_save.push_back({key, target, document[index].info.shape, fetch});
    }
    if (Status applies = check_conversion_applies(dtypes, options.convert_to); !applies) {
      return document.about_file(std::move(applies).error());
    }
    const auto expendable = [&](const std::filesystem::path& file) {
      return check_input_can_lose(document, path, file);
    };
    return save_tensors(
        {path, to_save, document.metadata, options.permissions & document.files.permissions(),
         options.max_shard_bytes, expendable},
        options);
  });
}

}  // namespace tensorwire
