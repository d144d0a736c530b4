#include "formats/npy/writer.h"
#include "formats/table.h"
#include "tensorwire/encode.h"
#include "tensorwire/file.h"

namespace tensorwire {
namespace detail::formats {
namespace {

Status save_npy(const std::filesystem::path& path, const TensorView& tensor,
                const EncodeOptions& options, const FileOptions& file) {
  const auto writer = NpyWriter::prepare(tensor, target_of(options));
  TW_TRY(writer);
  return replace_file(path, [&](const Sink& sink) { return writer->write(sink); }, file);
}

Status save_proto(const std::filesystem::path& path, const TensorView& tensor,
                  const EncodeOptions& given, const FileOptions& file) {
  EncodeOptions options = given;
  options.align = true;
  // The caller keeps the elements alive for longer than the parts, so any owner will do.
  const auto parts = encode_parts(SharedTensor(tensor, std::make_shared<char>()), options);
  TW_TRY(parts);
  const auto write = [&](const Sink& sink) -> Status {
    for (const Bytes slice : *parts) TW_TRY(sink(slice));
    return {};
  };
  return replace_file(path, write, file);
}

Status save_as_named(const std::filesystem::path& path, const TensorView& tensor,
                     const EncodeOptions& options, const FileOptions& file) {
  TW_TRY(check_name_is_free(path));
  const auto* const named = format_named_by<Signature>(path);
  if (has_extension(path, NpyFormat::extensions)) return save_npy(path, tensor, options, file);
  if (named == nullptr || has_extension(path, ProtobufFormat::extensions)) {
    return save_proto(path, tensor, options, file);
  }
  return fail(ErrorCode::unsupported, 0, "its name promises ", named->description,
              ", but one tensor is saved as a TensorProto or .npy; use save_weights");
}

}  // namespace
}  // namespace detail::formats

using namespace detail::formats;

Result<void> save(const std::filesystem::path& path, TensorView tensor,
                  const EncodeOptions& options, const FileOptions& file) {
  return guarded([&]() -> Status {
    Status saved = save_as_named(path, tensor, options, file);
    return saved ? Status() : in_context(path.native(), std::move(saved).error());
  });
}

}  // namespace tensorwire
