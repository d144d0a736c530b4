#include <algorithm>

#include "codec/elements/write_elements.h"
#include "formats/format.h"
#include "formats/update/update.h"
#include "model/open.h"
#include "model/reading.h"

namespace tensorwire {
namespace detail::model {
namespace {

bool widens_exactly(DType from, DType to) {
  if (from == to) return true;
  if (!Cast::exists(from, to) || Cast(from, to).can_fail()) return false;
  return !traits(from).is_floating() || traits(to).size > traits(from).size;
}

Status check_new_values(const TensorView& tensor, const TensorInfo& stored, DType written,
                        const UpdateOptions& options) {
  if (tensor.shape() != stored.shape) {
    return fail(ErrorCode::type_mismatch, 0, "expected new values of shape ", stored.shape,
                ", found ", tensor.shape());
  }
  if (widens_exactly(tensor.dtype(), stored.dtype) || options.convert)
    return check_writable(tensor, {written, options.out_of_range});
  const Error other = fail(ErrorCode::type_mismatch, 0, "expected new values of ", stored.dtype,
                           ", found ", tensor.dtype());
  if (!Cast::exists(tensor.dtype(), stored.dtype)) return other;
  return extended(other, "; ", Option::convert, " allows the conversion");
}

// load_weights gives a checkpoint's object graph, so that may come back, as long as it is the same.
Status check_is_unchanged(const Document& document, std::size_t index, const TensorView& given) {
  const auto stored = document[index].tensor->read_whole();
  TW_TRY(stored);
  if (std::ranges::equal(stored->bytes(), given.bytes())) return {};
  return fail(ErrorCode::unsupported, 0, "it is the framework's own, and cannot be changed");
}

Status take_changes(const NamedTensors& changed, Update& update) {
  const Document& document = update.document;
  std::map<std::size_t, std::size_t> twins;
  for (std::size_t i = 0; i < document.size(); ++i) {
    if (document[i].copy != 0) twins.insert({{i, document[i].copy - 1}, {document[i].copy - 1, i}});
  }
  for (const auto& named : changed) {
    const SharedTensor& tensor = named.second;
    const auto index = find_entry(document, named.first, Namesakes::refused);
    TW_TRY(index);
    const Status taken = [&]() -> Status {
      const Item& item = document[*index];
      TW_TRY(document.tensor(*index));
      // A graph decides for itself which weights `store_as` applies to.
      const DType written = document.message ? item.info.dtype : update.converted_dtype(*index);
      TW_TRY(check_new_values(tensor, item.info, written, update.options));
      if (item.role == WeightRole::bookkeeping) return check_is_unchanged(document, *index, tensor);
      if (!update.changed.emplace(*index, tensor).second)
        return fail(ErrorCode::unsupported, 0, "it is given twice, under two of its names");
      if (twins.contains(*index)) update.changed.emplace(twins[*index], tensor);
      return {};
    }();
    if (!taken) return document.about(*index, taken.error());
  }
  return {};
}

Status check_can_be_updated(const Update& update) {
  const Document& document = update.document;
  if (document.format->update == nullptr ||
      (document.kind.starts_with("sharded ") && document.kind != "sharded safetensors")) {
    return update.refusal(
        "it is ", printable(document.kind),
        ", which cannot be written back; convert it to .safetensors, and update that");
  }
  if (std::error_code ignored;
      document.files.paths().empty() || !is_regular_file(update.first_file(), ignored)) {
    return update.refusal("only a model in regular files can be updated; save it as a file first");
  }
  const auto weights = keyed_weights(document);
  TW_TRY(weights);
  std::vector<DType> dtypes;
  for (const KeyedWeight& weight : *weights) dtypes.push_back(document[weight.index].info.dtype);
  const std::optional<DType> store_as = update.options.store_as;
  if (check_conversion_applies(dtypes, store_as)) return {};
  return update.refusal("none of its weights can be stored as ", *store_as,
                        ": floating tensors become float16, bfloat16, float32 or float64, and "
                        "integer tensors other integers");
}

std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored) && !is_directory(path, ignored)) return {};
  const auto document = open_document(path, {});
  return document ? (*document)->files.paths() : std::vector<std::filesystem::path>();
}

}  // namespace
}  // namespace detail::model

using namespace detail::model;

Result<void> update_weights(const std::filesystem::path& model, const std::filesystem::path& out,
                            const NamedTensors& changed, const UpdateOptions& options) {
  return guarded([&]() -> Status {
    if (out.empty())
      return fail(ErrorCode::io, 0, "expected a path to write to, found an empty one");
    const auto document = open_document(model, {.threads = options.threads});
    TW_TRY(document);
    std::error_code ignored;
    Update update{**document, options, {}, out, is_directory(model, ignored), files_of_model};
    TW_TRY(check_can_be_updated(update));
    TW_TRY(take_changes(changed, update));

    // The new size is not known in advance, so the old one stands for it.
    const std::size_t total = (*document)->files.total_size();
    std::size_t done = 0;
    if (options.on_progress) {
      update.on_writing = [&](std::size_t size) {
        const std::size_t before = std::exchange(done, std::min(done + size, total));
        return size == 0 ? Status() : options.on_progress(before, total);
      };
    }
    return (*document)->format->update(update);
  });
}

}  // namespace tensorwire
