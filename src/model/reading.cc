#include "model/reading.h"

#include <algorithm>

#include "codec/elements/cast.h"
#include "core/near_names.h"

namespace tensorwire::detail::model {
namespace {

Error entry_not_found(const Document& document, std::string_view path_or_name) {
  NearNames near(path_or_name);
  for (std::size_t i = 0; i < document.size(); ++i) near.consider(document.name(i));
  if (near.suggestion().empty()) {
    for (std::size_t i = 0; i < document.size(); ++i) near.consider(document.path(i));
  }
  const std::string advice =
      document.weights_fault ? "; " + document.weights_fault->message : near.suggestion();
  Error error =
      fail(ErrorCode::not_found, 0, "no tensor has the path or name ", printable(path_or_name),
           advice.empty() ? "; a listing of the file shows them" : advice);
  error.tensor = path_or_name;
  return document.about_file(std::move(error));
}

// A graph repeats a constant in each function that uses it, and any of those will do for a lookup.
Result<bool> have_same_bits(const Document& document, std::span<const std::size_t> indices) {
  const TensorInfo& info = document[indices.front()].info;
  Allowance allowance = document.allowance();
  for (const std::size_t index : indices) {
    const TensorInfo& other = document[index].info;
    if (other.dtype != info.dtype || other.shape != info.shape ||
        !charge_entry(document, index, info.dtype, allowance))
      return false;
  }
  Tensor first;
  Tensor other;
  for (const std::size_t index : indices) {
    const bool is_first = index == indices.front();
    TW_TRY(read_entry(document, index, destination_of(is_first ? first : other),
                      {.convert_to = info.dtype}));
    if (is_first) continue;
    if (!std::ranges::equal(first.bytes(), other.bytes()) ||
        (info.dtype == DType::string && !std::ranges::equal(*first.strings(), *other.strings()))) {
      return false;
    }
  }
  return true;
}

Status check_copy_agrees(const Document& document, std::size_t index) {
  const Item& weight = document[index];
  if (weight.copy == 0 || weight.tensor == nullptr) return {};
  const TensorPointer& copy = document[weight.copy - 1].tensor;
  if (copy == nullptr || copy->stored_checksum() == weight.tensor->stored_checksum()) return {};
  return document.about(
      index, fail(ErrorCode::invalid_tensor, 0, "it is stored again as ",
                  printable(document.path(weight.copy - 1)),
                  ", with other values; give one of the two paths to ", Option::exclude));
}

// Checks the options' slice or rows against the shape. It borrows the rows.
Result<Selection> selection_of(const ReadOptions& options, const Shape& whole) {
  std::vector<std::int64_t> sizes(whole.begin(), whole.end());
  Selection selection{std::vector<std::int64_t>(whole.rank()), {}};
  const bool has_rows = options.rows.is_given();
  if (has_rows && !options.slice.empty()) {
    return fail(ErrorCode::unsupported, 0, "expected a slice or rows, found both");
  }
  if (const std::size_t axes = has_rows ? 1 : options.slice.size(); axes > whole.rank()) {
    return fail(ErrorCode::type_mismatch, 0, "expected a selection of at most the ", whole.rank(),
                " axes of shape ", whole, ", found one of ", axes);
  }
  for (std::size_t axis = 0; axis < options.slice.size(); ++axis) {
    const auto [begin, end] = options.slice[axis];
    if (begin < 0 || end < begin || end > whole[axis]) {
      return fail(ErrorCode::type_mismatch, 0, "expected a range inside axis ", axis, " of shape ",
                  whole, ", found ", begin, ":", end);
    }
    selection.starts[axis] = begin;
    sizes[axis] = end - begin;
  }
  for (const std::int64_t row : options.rows) {
    if (row >= 0 && row < whole[0]) continue;
    return fail(ErrorCode::type_mismatch, 0, "expected rows inside shape ", whole, ", found row ",
                row);
  }
  if (has_rows) {
    selection.rows = options.rows;
    sizes[0] = static_cast<std::int64_t>(options.rows.size());
  }
  selection.shape = sizes;
  TW_TRY(checked_element_count(selection.shape));
  return selection;
}

Reading reading_of(const Document& document, DType dtype) {
  const WeightsOptions& options = document.options();
  return {dtype, options.decode.out_of_range, options.threads, options.verify, options.allocator};
}

}  // namespace

const Document& WeightsAccess::document(const Weights& weights) {
  static const Document* const none = new Document("Weights that have been moved from", {});
  return weights.document_ != nullptr ? *weights.document_ : *none;
}

Result<std::size_t> find_entry(const Document& document, std::string_view path_or_name,
                               Namesakes namesakes) {
  if (const auto index = document.find_path(path_or_name)) return *index;
  std::vector<std::size_t> named = document.namesakes(path_or_name);
  // TensorFlow calls a node's first output "node:0".
  if (named.empty() && path_or_name.ends_with(":0")) {
    named = document.namesakes(path_or_name.substr(0, path_or_name.size() - 2));
  }
  if (named.empty()) return entry_not_found(document, path_or_name);
  if (named.size() == 1) return named.front();
  const auto equal = namesakes == Namesakes::if_equal ? have_same_bits(document, named) : false;
  TW_TRY(equal);
  if (*equal) return named.front();
  std::vector<std::string> paths;
  for (const std::size_t index : named) paths.push_back(printable(document.path(index)));
  Error error = fail(ErrorCode::not_found, 0, named.size(), " tensors are named ",
                     printable(path_or_name), "; use one of their paths:", listed(paths));
  error.tensor = path_or_name;
  return document.about_file(std::move(error));
}

Result<std::vector<KeyedWeight>> keyed_weights(const Document& document) {
  // Whoever names the tensors that they want has asked for a part.
  if (document.weights_fault && document.options().include.empty()) {
    return document.about_file(*document.weights_fault);
  }
  std::vector<KeyedWeight> weights;
  std::vector<DType> dtypes;
  bool all_are_good = true;
  for (std::size_t index = 0; index < document.size(); ++index) {
    const Item& item = document[index];
    if (item.role != WeightRole::weight || (item.tensor == nullptr && item.fault == nullptr))
      continue;
    TW_TRY(check_copy_agrees(document, index));
    weights.push_back({document.key(index), index});
    dtypes.push_back(item.info.dtype);
    all_are_good = all_are_good && item.fault == nullptr;
  }
  // The fault of a bad tensor is the more useful error.
  Status applies = all_are_good
                       ? check_conversion_applies(dtypes, document.options().decode.convert_to)
                       : Status();
  if (!applies) return document.about_file(std::move(applies).error());
  return weights;
}

Status check_conversion_applies(const std::vector<DType>& dtypes, std::optional<DType> convert_to) {
  if (!convert_to || dtypes.empty()) return {};
  bool applies = false;
  for (const DType dtype : dtypes) {
    applies = applies || dtype == *convert_to || conversion_of_kind(dtype, convert_to);
    if (traits(dtype).is_floating() && traits(*convert_to).is_floating())
      TW_TRY(Cast::check(dtype, *convert_to));
  }
  if (applies) return {};
  return fail(
      ErrorCode::unsupported, 0, Option::convert_to, " is ", *convert_to,
      ", which would convert nothing: a floating dtype converts only floating tensors, and an "
      "integer dtype only integer ones");
}

Result<Shape> read_entry(const Document& document, std::size_t index,
                         const Destination& destination, const ReadOptions& options) {
  auto shape = guarded([&]() -> Result<Shape> {
    const auto whole = document.tensor(index, options.convert_to);
    TW_TRY(whole);
    const bool is_asked_for = destination.kind != Destination::Kind::tensor &&
                              document.options().decode.convert_to == destination.dtype;
    Reading reading = reading_of(
        document, options.convert_to.value_or(is_asked_for ? destination.dtype
                                                           : document.converted_dtype(index)));
    reading.out_of_range = options.out_of_range.value_or(reading.out_of_range);
    if (options.slice.empty() && !options.rows.is_given()) {
      TW_TRY(read_one(**whole, reading, document.allowance(), destination));
      return (*whole)->shape();
    }
    const auto selection = selection_of(options, (*whole)->shape());
    TW_TRY(selection);
    TW_TRY(read_one(*(*whole)->part(*selection), reading, document.allowance(), destination));
    return selection->shape;
  });
  if (!shape) return document.about(index, std::move(shape).error());
  return shape;
}

Result<std::optional<SharedTensor>> map_entry(const Document& document, std::size_t index) {
  const auto tensor = document.tensor(index);
  if (!tensor || document.converted_dtype(index) != (*tensor)->dtype()) return {std::nullopt};
  auto mapped = (*tensor)->map(reading_of(document, (*tensor)->dtype()));
  if (mapped) return {std::move(*mapped)};
  if (mapped.error().code == ErrorCode::not_viewable) return {std::nullopt};
  return document.about(index, std::move(mapped).error());
}

Status charge_entry(const Document& document, std::size_t index, DType dtype,
                    Allowance& allowance) {
  const auto tensor = document.tensor(index);
  const auto cost = tensor ? (*tensor)->cost(dtype) : tensor.error();
  if (!cost) return document.about(index, cost.error());
  Cost exact = *cost;
  exact.fill = (*tensor)->exact_fill(*cost, dtype);
  Status charged = charge(**tensor, dtype, exact, allowance);
  return charged ? Status() : document.about(index, std::move(charged).error());
}

}  // namespace tensorwire::detail::model
