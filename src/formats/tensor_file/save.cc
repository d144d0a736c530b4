#include <memory>

#include "formats/npy/writer.h"
#include "io/replace_file.h"
#include "tensorwire/encode.h"
#include "tensorwire/file.h"

namespace tensorwire {
namespace detail {
namespace {

Status save_npy(const std::filesystem::path& path, const TensorView& tensor,
                const EncodeOptions& options) {
  const auto writer = NpyWriter::prepare(tensor, options.convert_to);
  TW_TRY(writer);
  return replace_file(path, [&](const Sink& sink) { return writer->write(sink); });
}

Status save_proto(const std::filesystem::path& path, const TensorView& tensor,
                  EncodeOptions options) {
  options.align = true;
  // The caller keeps the elements alive for longer than the parts, so any owner will do.
  const auto parts = encode_parts(SharedTensor(tensor, std::make_shared<char>()), options);
  TW_TRY(parts);
  return replace_file(path, [&](const Sink& sink) -> Status {
    for (const Bytes slice : *parts) TW_TRY(sink(slice));
    return {};
  });
}

}  // namespace
}  // namespace detail

Result<void> save(const std::filesystem::path& path, TensorView tensor,
                  const EncodeOptions& options) {
  return detail::guarded([&]() -> Result<void> {
    auto saved = path.native().ends_with(".npy") ? detail::save_npy(path, tensor, options)
                                                 : detail::save_proto(path, tensor, options);
    if (!saved) return detail::in_context(path.native(), std::move(saved).error());
    return {};
  });
}

}  // namespace tensorwire
