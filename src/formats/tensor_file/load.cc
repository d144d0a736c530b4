#include <system_error>

#include "codec/tensor_proto/decode/run_plan.h"
#include "core/text.h"
#include "formats/message_image.h"
#include "formats/npy/reader.h"
#include "formats/open_source.h"
#include "formats/table.h"
#include "tensorwire/file.h"

namespace tensorwire {
namespace detail::formats {
namespace {

Error use_load_weights(std::string_view what) {
  return fail(ErrorCode::unsupported, 0, "expected one tensor, found ", what, "; use load_weights");
}

// A graph starts with a message, a SavedModel has one where a shape would be, and an ONNX model has
// a graph and operator sets. No tensor of any dialect does.
bool starts_as_model(Bytes wire) {
  std::uint32_t messages = 0;
  std::uint32_t numbers = 0;
  bool holds_meta_graph = false;
  const Status framed = for_each_field(Reader(wire), 1, [&](const Field& field) {
    if (field.number < 32)
      (field.type == WireType::bytes ? messages : numbers) |= 1U << field.number;
    holds_meta_graph |=
        field.is(2, WireType::bytes) && as_chars(field.value.buffered()).starts_with('\n');
    return Status();
  });
  constexpr std::uint32_t graph_and_operator_sets = 1U << 7 | 1U << 8;
  return framed && (numbers & 1U << 2) == 0 &&
         (holds_meta_graph || (messages & 1U << 1) != 0 ||
          (messages & graph_and_operator_sets) == graph_and_operator_sets);
}

// What a file that is no TensorProto is instead, if that can be told; else `error`.
Error name_other_format(const FileEnds& ends, Bytes wire, Error error) {
  if (error.code == ErrorCode::io || error.code == ErrorCode::out_of_memory) return error;
  if (starts_as_records(ends.head())) {
    return fail(ErrorCode::unsupported, 0,
                "expected one tensor, found a TFRecord file; use RecordReader");
  }
  if (const Signature* other = signature_of(ends)) return use_load_weights(other->description);
  auto foreign = foreign_format(ends.head());
  if (!foreign && !wire.empty()) foreign = foreign_text(ends.first);
  if (foreign) return fail(ErrorCode::unsupported, 0, "it is ", *foreign);
  if (starts_as_model(wire)) error.message += "; it looks like a model, so use load_weights";
  return error;
}

// Returns `use(plan)` for the checked plan of the file's TensorProto.
template <class T>
Result<T> read_image(MessageImage& image, const DecodeOptions& options,
                     MessageImage::Reading reading, Result<T> (*use)(Plan&)) {
  const Reader whole(image.bytes());
  Plan plan({{&whole, 1}, &rules_of(options.dialect), depth_allowed(options.limits)}, options);
  Scan scan;
  Status described = describe(plan, scan);
  const auto changed = image.close_gaps_outside(
      {described ? MessageImage::values_of(plan) : MessageImage::Range{0, 0}});
  TW_TRY(changed);
  if (*changed) return read_image(image, options, reading, use);
  TW_TRY(described);
  Memory fetched;
  TW_TRY(image.attach(plan, fetched, reading));
  TW_TRY(check(plan, scan, options.convert_to));
  return use(plan);
}

template <class T>
Result<T> read_tensor_proto(const Content& file, const FileEnds& ends, const DecodeOptions& options,
                            MessageImage::Reading reading, Result<T> (*use)(Plan&)) {
  if (file->size() > max_message_size) {
    return name_other_format(
        ends, {},
        fail(ErrorCode::limit_exceeded, 0,
             "expected a TensorProto of less than 2 GiB, which is all that protobuf can hold, "
             "found a larger file that is not .npy"));
  }
  auto image =
      reading == MessageImage::Reading::copy ? MessageImage::of(file) : MessageImage::mapping(file);
  TW_TRY(image);
  const bool is_other = signature_of(ends) != nullptr || starts_as_records(ends.head()) ||
                        foreign_format(ends.head());
  if (is_other && !image->is_message())
    return name_other_format(ends, {}, {ErrorCode::malformed, 0, {}});
  auto tensor = read_image(*image, options, reading, use);
  if (!tensor) return name_other_format(ends, image->bytes(), std::move(tensor).error());
  return tensor;
}

Result<Tensor> load_content(const Content& file, const FileEnds& ends,
                            const DecodeOptions& options) {
  if (starts_as_npy(ends.head())) return read_npy(*file, options);
  return read_tensor_proto<Tensor>(file, ends, options, MessageImage::Reading::copy,
                                   [](Plan& plan) -> Result<Tensor> {
                                     Tensor tensor;
                                     TW_TRY(decode_plan(plan, {}, destination_of(tensor)));
                                     return tensor;
                                   });
}

Result<SharedTensor> map_content(const Content& file, const FileEnds& ends,
                                 const DecodeOptions& options) {
  if (!starts_as_npy(ends.head())) {
    return read_tensor_proto(file, ends, options, MessageImage::Reading::in_place, map_plan);
  }
  // Whatever stops the mapping, loading either works or gives the cause.
  const auto header = read_npy_header(*file, options.convert_to);
  if (header && !header->is_untyped && header->dtype != DType::string &&
      check_npy_size(*header, *file, options.lenient) &&
      options.convert_to.value_or(header->dtype) == header->dtype) {
    if (auto mapped = npy_array(*header, *file).map()) return mapped;
  }
  auto tensor = read_npy(*file, options);
  TW_TRY(tensor);
  return SharedTensor(std::move(*tensor));
}

template <class T>
Result<T> read_named_file(const std::filesystem::path& path, const DecodeOptions& options,
                          Result<T> (*read)(const Content&, const FileEnds&,
                                            const DecodeOptions&)) {
  auto result = guarded([&]() -> Result<T> {
    auto file = File::open_for_reading(path);
    auto content = file ? open_source(std::move(*file), options) : file.error();
    if (std::error_code ignored; !content) {
      const bool holds_many =
          is_directory(path, ignored) || std::filesystem::exists(path.native() + ".index", ignored);
      Error error = std::move(content).error();
      if (holds_many) error.message += "; for a SavedModel or a checkpoint, use load_weights";
      return error;
    }
    const auto ends = FileEnds::of(**content);
    TW_TRY(ends);
    return read(*content, *ends, options);
  });
  if (result) return result;
  return guarded(
      [&]() -> Result<T> { return in_context(path.native(), std::move(result).error()); });
}

}  // namespace
}  // namespace detail::formats

using namespace detail::formats;

Result<Tensor> load(const std::filesystem::path& path, const DecodeOptions& options) {
  return read_named_file(path, options, load_content);
}

Result<SharedTensor> map_file(const std::filesystem::path& path, const DecodeOptions& options) {
  return read_named_file(path, options, map_content);
}

}  // namespace tensorwire
