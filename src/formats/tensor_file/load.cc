#include <system_error>

#include "codec/unread/proto_tensor.h"
#include "core/text.h"
#include "formats/npy/reader.h"
#include "formats/open_source.h"
#include "formats/table.h"
#include "formats/tensors/message_tensor.h"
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

// A model takes a long list of varints to hold one for each byte, which spares it a pass over them.
// For a tensor alone the limit is exact, so they are counted whenever the limit is in doubt.
Status check_fill_of_varints(const Plan& plan, MessageImage& image) {
  if (plan.field_rule().role != Role::varints) return {};
  const DecodeOptions& options = *plan.options;
  const DType dtype = options.convert_to.value_or(plan.wire_dtype);
  ProtoTensor tensor(plan.wire, options);
  tensor.plan = plan;
  const auto cost = tensor.cost(dtype);
  TW_TRY(cost);
  if (cost->fill <= options.limits.max_fill_bytes) return {};
  TW_TRY(image.close_gaps_outside({}));
  Allowance allowance(options.limits);
  return charge(tensor, dtype, *cost, allowance);
}

// `whole` is the image's bytes. The tensor borrows it and the options.
Result<TensorPointer> tensor_in(const std::shared_ptr<MessageImage>& image, const Reader& whole,
                                const DecodeOptions& options) {
  Plan plan({{&whole, 1}, &rules_of(options.dialect), depth_allowed(options.limits)}, options);
  Scan scan;
  Status described = describe(plan, scan);
  const auto changed = image->close_gaps_outside(
      {described ? MessageImage::values_of(plan) : MessageImage::Range{0, 0}});
  TW_TRY(changed);
  if (*changed) return tensor_in(image, whole, options);
  TW_TRY(described);
  auto tensor = message_tensor(plan, scan, image, {});
  if (tensor) TW_TRY(check_fill_of_varints(plan, *image));
  return tensor;
}

// `load` gives a Tensor of its own. `map_file` gives a SharedTensor, which may be the file's pages.
template <class T>
constexpr bool may_map = std::same_as<T, SharedTensor>;

template <class T>
Result<T> fetched(const Result<TensorPointer>& found, const DecodeOptions& options) {
  TW_TRY(found);
  const FileTensor& tensor = **found;
  if constexpr (may_map<T>) {
    // Whatever stops the mapping, reading either works or gives the cause.
    if (options.convert_to.value_or(tensor.dtype()) == tensor.dtype()) {
      if (auto mapped = tensor.map({tensor.dtype()})) return mapped;
    }
  }
  auto copy = tensor.read(options);
  TW_TRY(copy);
  return T(std::move(*copy));
}

template <class T>
Result<T> read_content(const Content& file, const DecodeOptions& options) {
  const auto ends = FileEnds::of(*file);
  TW_TRY(ends);
  if (starts_as_npy(ends->head())) return fetched<T>(open_npy(file, options), options);
  if (file->size() > max_message_size) {
    return name_other_format(
        *ends, {},
        fail(ErrorCode::limit_exceeded, 0,
             "expected a TensorProto of less than 2 GiB, which is all that protobuf can hold, "
             "found a larger file that is not .npy"));
  }
  auto made = may_map<T> ? MessageImage::mapping(file) : MessageImage::of(file);
  TW_TRY(made);
  const auto image = std::make_shared<MessageImage>(std::move(*made));
  const bool is_other = signature_of(*ends) != nullptr || starts_as_records(ends->head()) ||
                        foreign_format(ends->head());
  if (is_other && !image->is_message())
    return name_other_format(*ends, {}, {ErrorCode::malformed, 0, {}});
  const Reader whole(image->bytes());
  auto tensor = fetched<T>(tensor_in(image, whole, options), options);
  if (!tensor) return name_other_format(*ends, image->bytes(), std::move(tensor).error());
  return tensor;
}

template <class T>
Result<T> read_named_file(const std::filesystem::path& path, const DecodeOptions& options) {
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
    return read_content<T>(*content, options);
  });
  if (result) return result;
  return guarded(
      [&]() -> Result<T> { return in_context(path.native(), std::move(result).error()); });
}

}  // namespace
}  // namespace detail::formats

using namespace detail::formats;

Result<Tensor> load(const std::filesystem::path& path, const DecodeOptions& options) {
  return read_named_file<Tensor>(path, options);
}

Result<SharedTensor> map_file(const std::filesystem::path& path, const DecodeOptions& options) {
  return read_named_file<SharedTensor>(path, options);
}

}  // namespace tensorwire
