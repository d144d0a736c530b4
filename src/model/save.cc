#include "model/save.h"

#include <vector>

#include "codec/elements/cast.h"
#include "formats/graph_def/graph_def.h"
#include "formats/npz/npz.h"
#include "formats/safetensors/safetensors.h"
#include "tensorwire/weights.h"

namespace tensorwire {
namespace detail::model {

WriteTensors writer_for(const std::filesystem::path& path) {
  const std::string name = lower_case(path.native());
  if (name.ends_with(".safetensors")) return write_safetensors;
  if (name.ends_with(".npz")) return write_npz;
  return name.ends_with(".pb") ? write_graph_def : nullptr;
}

Status save_tensors(const std::filesystem::path& path, std::span<const TensorToSave> tensors,
                    const Metadata& metadata) {
  const WriteTensors write = writer_for(path);
  const Status saved =
      write == nullptr
          ? fail(ErrorCode::unsupported, 0,
                 "expected a name that ends in .safetensors, .npz or .pb")
          : replace_file(path, [&](const Sink& sink) { return write(tensors, metadata, sink); });
  return saved ? Status() : in_context(path.native(), saved.error());
}

}  // namespace detail::model

using namespace detail::model;

Result<void> save_weights(const std::filesystem::path& path, const NamedTensors& tensors,
                          const SaveOptions& options) {
  return guarded([&] {
    std::vector<TensorToSave> to_save;
    to_save.reserve(tensors.size());
    for (const auto& named : tensors) {
      const SharedTensor& tensor = named.second;
      const auto dtype = conversion_of_kind(tensor.dtype(), options.convert_to);
      to_save.push_back({named.first, dtype.value_or(tensor.dtype()), tensor.shape(),
                         [&tensor]() -> Result<SharedTensor> { return tensor; }});
    }
    return save_tensors(path, to_save, options.metadata);
  });
}

}  // namespace tensorwire
