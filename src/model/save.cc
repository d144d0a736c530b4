#include "formats/table.h"
#include "message/path.h"
#include "model/reading.h"

namespace tensorwire {
namespace detail::model {
namespace {

namespace fs = std::filesystem;

Status save_tensors(const fs::path& path, std::span<const TensorToSave> tensors, Metadata metadata,
                    const SaveOptions& options, fs::perms permissions) {
  const Status saved = [&]() -> Status {
    TW_TRY(check_name_is_free(path));
    if (!is_weights_name(path)) {
      return fail(ErrorCode::unsupported, 0,
                  "expected a name that ends in .safetensors, .npz or .pb");
    }
    // What an index of shards says of their size does not hold for another file.
    metadata.erase("total_size");
    for (const auto& [key, value] : options.metadata) metadata[key] = value;
    const WriteTensors write = format_named_by<Format>(path)->write;
    return replace_file(path, [&](const Sink& sink) { return write(tensors, metadata, sink); },
                        {permissions});
  }();
  return saved ? Status() : in_context(path.native(), saved.error());
}

Target saved_as(DType dtype, const SaveOptions& options) {
  return {conversion_of_kind(dtype, options.convert_to).value_or(dtype), options.out_of_range};
}

Status report(const SaveOptions& options, std::size_t& done, std::size_t total) {
  return options.on_progress ? options.on_progress(done++, total) : Status();
}

Status check_replaces_nothing_needed(const Document& document, const fs::path& path) {
  const ModelFiles::Holding holding = document.files.holds(path);
  if (holding == ModelFiles::Holding::no ||
      (holding == ModelFiles::Holding::as_first && document.is_tensors_alone))
    return {};
  return in_context(path.native(), fail(ErrorCode::unsupported, 0,
                                        "the output is a file of the input, which would lose what "
                                        "is not among the weights written"));
}

}  // namespace
}  // namespace detail::model

using namespace detail::model;

bool is_weights_name(const std::filesystem::path& path) {
  const Format* const format = format_named_by<Format>(path);
  return format != nullptr && format->write != nullptr;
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
    return save_tensors(path, to_save, tensors.metadata, options, options.permissions);
  });
}

Result<void> save_weights(const std::filesystem::path& path, const Weights& model,
                          const SaveOptions& options) {
  return guarded([&]() -> Status {
    const Document& document = WeightsAccess::document(model);
    TW_TRY(check_replaces_nothing_needed(document, path));
    auto weights = keyed_weights(document);
    TW_TRY(weights);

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
    return save_tensors(path, to_save, document.metadata, options,
                        options.permissions & document.files.permissions());
  });
}

}  // namespace tensorwire
