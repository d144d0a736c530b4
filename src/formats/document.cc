#include "formats/document.h"

#include <algorithm>

#include "codec/elements/cast.h"
#include "core/threads.h"
#include "formats/npy/header.h"
#include "formats/tensors/array_tensor.h"
#include "message/path.h"

namespace tensorwire::detail::formats {

Item Item::raw(DType dtype, const Shape& shape, std::size_t stored_size,
               Result<TensorPointer> tensor) {
  Item item;
  item.info.dtype = dtype;
  item.info.shape = shape;
  item.info.encoding = Encoding::raw;
  item.info.wire_size = stored_size;
  item.info.decoded_size = decoded_size(dtype, shape.element_count(), stored_size);
  item.set(std::move(tensor));
  return item;
}

Item Item::bad(Error fault) {
  Item item{.is_described = false};
  item.set(std::move(fault));
  return item;
}

void Item::set(Result<TensorPointer> found) {
  tensor = found ? std::move(*found) : nullptr;
  if (!found) fault = std::make_shared<const Error>(std::move(found).error());
}

Document::Document(std::string label, const WeightsOptions& options)
    : label_(std::move(label)), options_(options) {
  if (options_.threads == 0) options_.threads = usable_cores();
}

Status Document::add(std::string_view path, std::string_view name, Item item) {
  // The indices of names hold places in 32 bits.
  if (size() == std::min<std::size_t>(options_.decode.limits.max_tensors, UINT32_MAX)) {
    return Allowance::too_many();
  }
  paths_.push_back(path);
  names_.push_back(name);
  items_.push_back(std::move(item));
  return {};
}

void Document::truncate(std::size_t count) {
  items_.resize(count);
  paths_.truncate(count);
  names_.truncate(count);
  aliases_.erase(aliases_.lower_bound(count), aliases_.end());
}

std::string Document::alias(std::size_t index) const {
  const auto found = aliases_.find(index);
  return found == aliases_.end() ? "" : found->second;
}

WeightEntry Document::entry(std::size_t index) const {
  const Item& item = items_[index];
  WeightEntry entry{path(index),       name(index),
                    item.info,         std::nullopt,
                    item.is_described, item.tensor != nullptr && item.fault == nullptr,
                    item.role,         item.dialect};
  if (item.fault != nullptr) entry.fault = about(index, *item.fault);
  if (const DType dtype = converted_dtype(index); dtype != item.info.dtype) {
    entry.info.decoded_size = decoded_size(dtype, item.info.shape.element_count());
  }
  return entry;
}

const std::vector<WeightEntry>& Document::entries() const {
  std::call_once(lookups_->spelled_out, [this] {
    std::vector<WeightEntry> entries;
    entries.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) entries.push_back(entry(i));
    lookups_->entries = std::move(entries);
  });
  return lookups_->entries;
}

DType Document::converted_dtype(std::size_t index) const {
  const Item& item = items_[index];
  if (!item.is_described || item.is_untyped) return item.info.dtype;
  return conversion_of_kind(item.info.dtype, options_.decode.convert_to).value_or(item.info.dtype);
}

Result<TensorPointer> Document::tensor(std::size_t index, std::optional<DType> named_dtype) const {
  const Item& item = items_[index];
  if (item.is_untyped && named_dtype &&
      can_name_untyped(element_size(item.info.dtype), *named_dtype)) {
    return static_cast<const ArrayTensor&>(*item.tensor).retyped(*named_dtype);
  }
  if (item.fault != nullptr) return *item.fault;
  if (item.tensor != nullptr) return item.tensor;
  if (item.info.external) return fail(ErrorCode::unsupported, 0, "the values are in shared memory");
  return fail(ErrorCode::unsupported, 0, "expected a tensor of plain data, found a ",
              item.info.dtype, " tensor");
}

Error Document::about(std::size_t index, Error error) const {
  const std::string own_path = path(index);
  const std::string own_name = name(index);
  const Places places = items_[index].places;
  const bool is_whole_file = own_path == root_path;
  error.tensor = own_name.empty() && !is_whole_file ? own_path : own_name;

  std::string context = own_path;
  if (!own_name.empty() && places == Places::by_name) {
    context = "tensor \"" + own_name + '"' + (own_name == own_path ? "" : " (" + own_path + ')');
  } else if (!own_name.empty()) {
    context += " (\"" + own_name + "\")";
  }
  if (!is_whole_file) error = in_context(context, std::move(error));
  return about_file(places == Places::by_name ? std::move(error)
                                              : placed(std::move(error), places));
}

Error Document::placed(Error error, Places places) const {
  const bool has_offset = error.offset != 0 && places == Places::by_path_and_offset;
  const std::string at = has_offset ? ", at byte " + std::to_string(error.offset) : "";
  return extended(std::move(error), " (read as ", printable(kind), at, ")");
}

}  // namespace tensorwire::detail::formats
