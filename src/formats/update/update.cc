#include "formats/update/update.h"

#include "formats/tensors/array_tensor.h"

namespace tensorwire::detail::formats {

Result<Content> Update::open(const std::filesystem::path& path) const {
  auto content = ModelFiles().open(path);
  if (content && document.files.holds(path) == ModelFiles::Holding::no)
    content = fail(ErrorCode::io, 0, "it has changed since the model was opened");
  if (!content) return in_context(path.native(), std::move(content).error());
  return content;
}

DType Update::converted_dtype(std::size_t index) const {
  const Item& item = document[index];
  if (item.fault != nullptr) return item.info.dtype;
  return conversion_of_kind(item.info.dtype, options.store_as).value_or(item.info.dtype);
}

TensorToSave Update::to_save(std::size_t index, DType dtype) const {
  const auto fetch = [this, index, dtype]() -> Result<SharedTensor> {
    if (const auto given = changed.find(index); given != changed.end()) return given->second;
    const auto stored = document.tensor(index);
    if (!stored) return document.about(index, stored.error());
    auto read = (*stored)->read({dtype, options.out_of_range, document.options().threads},
                                document.allowance());
    if (!read) return document.about(index, std::move(read).error());
    return SharedTensor(std::move(*read));
  };
  TensorToSave tensor{
      document.key(index), {dtype, options.out_of_range}, document[index].info.shape, fetch};
  const auto* const as_array = dynamic_cast<const ArrayTensor*>(document[index].tensor.get());
  const StoredArray* const array = as_array != nullptr ? as_array->contiguous() : nullptr;
  if (array != nullptr && is_kept(index, dtype))
    tensor.stored = {array->source, array->where.first_value, array->byte_size()};
  return tensor;
}

std::string fields_but(const Reader& message, const std::function<bool(const Field&)>& is_dropped) {
  std::string kept;
  Field field;
  for (Reader in = message, before = in; !in.empty() && read_field(in, field, depth_allowed({}));
       before = in) {
    if (!is_dropped(field)) before.first(in.offset() - before.offset()).append_to(kept);
  }
  return kept;
}

}  // namespace tensorwire::detail::formats
