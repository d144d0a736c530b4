#include "formats/tensor_file/save.h"

#include <memory>

#include "formats/npy/writer.h"
#include "tensorwire/encode.h"
#include "tensorwire/file.h"

namespace tensorwire {
namespace detail::formats {
namespace {

Status save_npy(const std::filesystem::path& path, const TensorView& tensor,
                const EncodeOptions& options, Sync sync) {
  const auto writer = NpyWriter::prepare(tensor, options.convert_to);
  TW_TRY(writer);
  return replace_file(path, [&](const Sink& sink) { return writer->write(sink); }, sync);
}

Status save_proto(const std::filesystem::path& path, const TensorView& tensor,
                  const EncodeOptions& given, Sync sync) {
  EncodeOptions options = given;
  options.align = true;
  // The caller keeps the elements alive for longer than the parts, so any owner will do.
  const auto parts = encode_parts(SharedTensor(tensor, std::make_shared<char>()), options);
  TW_TRY(parts);
  return replace_file(
      path,
      [&](const Sink& sink) -> Status {
        for (const Bytes slice : *parts) TW_TRY(sink(slice));
        return {};
      },
      sync);
}

}  // namespace

Status save_tensor(const std::filesystem::path& path, const TensorView& tensor,
                   const EncodeOptions& options, Sync sync) {
  return guarded([&]() -> Status {
    auto saved =
        (path.native().ends_with(".npy") ? save_npy : save_proto)(path, tensor, options, sync);
    if (!saved) return in_context(path.native(), std::move(saved).error());
    return {};
  });
}

}  // namespace detail::formats

using namespace detail::formats;

Result<void> save(const std::filesystem::path& path, TensorView tensor,
                  const EncodeOptions& options) {
  return save_tensor(path, tensor, options, Sync::now);
}

}  // namespace tensorwire
