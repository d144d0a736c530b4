#include "model/document.h"

#include <algorithm>
#include <thread>

#include "codec/elements/cast.h"
#include "core/near_names.h"
#include "core/threads.h"
#include "message/path.h"

namespace tensorwire::detail::model {
namespace {

bool have_same_bits(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(a.bytes(), b.bytes()) &&
         (a.dtype() != DType::string || std::ranges::equal(*a.strings(), *b.strings()));
}

}  // namespace

Document::Document(std::string label, const WeightsOptions& options)
    : label_(std::move(label)), options_(options) {
  if (options_.threads == 0) options_.threads = usable_cores();
}

void Document::truncate(std::size_t count) {
  items_.resize(count);
  paths_.truncate(count);
  names_.truncate(count);
}

Status Document::add(WeightEntry entry, Result<ValuesPointer> values, Origin origin) {
  if (size() == options().limits.max_tensors) return over_max_tensors();
  paths_.push_back(entry.path);
  names_.push_back(entry.name);
  Item& item = items_.emplace_back(Item{std::move(entry.info), nullptr, nullptr, origin});
  if (values) {
    item.values = std::move(*values);
  } else {
    item.fault = std::make_unique<const Error>(std::move(values).error());
    item.info.dtype = DType::variant;
    item.info.decoded_size = 0;
  }
  return {};
}

const std::vector<WeightEntry>& Document::entries() const {
  std::call_once(spelled_out_, [this] {
    std::vector<WeightEntry> entries;
    entries.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) entries.push_back({path(i), name(i), info(i)});
    entries_ = std::move(entries);
  });
  return entries_;
}

std::optional<std::size_t> Document::find_path(std::string_view path) const {
  std::optional<std::size_t> first;
  path_index_.find(path, [&](std::size_t index) { first = first.value_or(index); });
  return first;
}

std::vector<std::size_t> Document::namesakes(std::string_view name) const {
  if (name.empty()) return {};
  std::vector<std::size_t> found;
  name_index_.find(name, [&](std::size_t index) { found.push_back(index); });
  Part first = Part::component;
  for (const std::size_t index : found) first = std::min(first, origin(index).part);
  std::erase_if(found, [&](std::size_t index) { return origin(index).part != first; });
  return found;
}

Result<std::size_t> Document::find(std::string_view path_or_name) const {
  if (const auto index = find_path(path_or_name)) return *index;
  std::vector<std::size_t> named = namesakes(path_or_name);
  // TensorFlow calls a node's first output "node:0".
  if (named.empty() && path_or_name.ends_with(":0")) {
    named = namesakes(path_or_name.substr(0, path_or_name.size() - 2));
  }
  if (named.empty()) return not_found(path_or_name);

  Allowance allowance(options().limits);
  const auto equal = are_equal(named, allowance);
  if (equal && *equal) return named.front();
  if (!equal && equal.error().code != ErrorCode::limit_exceeded) return equal.error();
  std::vector<std::string> paths;
  for (const std::size_t index : named) paths.push_back(printable(path(index)));
  return about_file(fail(ErrorCode::not_found, 0, named.size(), " tensors are named ",
                         printable(path_or_name), "; use one of their paths:", listed(paths)));
}

Error Document::not_found(std::string_view path_or_name) const {
  NearNames near(path_or_name);
  for (std::size_t i = 0; i < size(); ++i) near.consider(name(i));
  if (near.suggestion().empty()) {
    for (std::size_t i = 0; i < size(); ++i) near.consider(path(i));
  }
  std::string advice = weights_fault ? "; " + weights_fault->message : near.suggestion();
  if (advice.empty()) advice = "; a listing of the file shows them";
  return about_file(fail(ErrorCode::not_found, 0, "no tensor has the path or name ",
                         printable(path_or_name), advice));
}

Result<bool> Document::are_equal(std::span<const std::size_t> indices, Allowance& allowance) const {
  if (indices.size() < 2) return true;
  const TensorInfo& info = this->info(indices.front());
  const auto is_like_the_first = [&](std::size_t index) {
    const TensorInfo& other = this->info(index);
    return has_values(index) && other.dtype == info.dtype && other.shape == info.shape &&
           items_[index].values->fingerprint() == items_[indices.front()].values->fingerprint();
  };
  if (!std::ranges::all_of(indices, is_like_the_first)) return false;
  // Reading a large tensor twice costs too much to rule out a chance of 2^-32.
  constexpr std::size_t largest_compared = 16 << 10;
  if (items_[indices.front()].values->fingerprint() && info.wire_size > largest_compared)
    return true;

  std::optional<Tensor> first;
  for (const std::size_t index : indices) {
    TW_TRY(charge(index, info.dtype, allowance));
    auto tensor = read(index, info.dtype, threads());
    TW_TRY(tensor);
    if (first && !have_same_bits(*first, *tensor)) return false;
    if (!first) first = std::move(*tensor);
  }
  return true;
}

DType Document::converted_dtype(std::size_t index) const {
  const DType dtype = info(index).dtype;
  return conversion_of_kind(dtype, options().convert_to).value_or(dtype);
}

Status Document::check_readable(std::size_t index, DType dtype) const {
  const DType stored = info(index).dtype;
  if (is_bad(index)) return *items_[index].fault;
  if (has_values(index)) return Cast::check(stored, dtype);
  if (info(index).external)
    return fail(ErrorCode::unsupported, 0, "the values are in shared memory");
  return fail(ErrorCode::unsupported, 0, "expected a tensor of plain data, found a ", stored,
              " tensor");
}

Status Document::charge(std::size_t index, DType dtype, Allowance& allowance) const {
  Status charged = check_readable(index, dtype);
  if (charged) charged = items_[index].values->charge(dtype, allowance);
  return charged ? Status() : about(index, std::move(charged).error());
}

Status Document::read_unplaced(std::size_t index, DType dtype, const Destination& destination,
                               unsigned threads) const {
  TW_TRY(check_readable(index, dtype));
  TW_TRY(Claim(destination, dtype, info(index).shape).check());
  Allowance allowance(options().limits);
  TW_TRY(items_[index].values->charge(dtype, allowance));
  return items_[index].values->read(dtype, destination, threads);
}

Result<Tensor> Document::read_unplaced(std::size_t index, DType dtype) const {
  Tensor tensor;
  TW_TRY(read_unplaced(index, dtype, destination_of(tensor), 1));
  return tensor;
}

Status Document::read(std::size_t index, DType dtype, const Destination& destination,
                      unsigned threads) const {
  Status done = guarded([&] { return read_unplaced(index, dtype, destination, threads); });
  return done ? Status() : about(index, std::move(done).error());
}

Result<Tensor> Document::read(std::size_t index, DType dtype, unsigned threads) const {
  Tensor tensor;
  TW_TRY(read(index, dtype, destination_of(tensor), threads));
  return tensor;
}

std::optional<SharedTensor> Document::map(std::size_t index, DType dtype) const {
  if (!has_values(index) || dtype != info(index).dtype) return std::nullopt;
  return items_[index].values->map();
}

Error Document::about(std::size_t index, Error error) const {
  const WeightEntry entry{path(index), name(index), {}};
  const Places places = origin(index).places;
  if (places == Places::by_name) {
    if (entry.name.empty() && !entry.path.empty()) {
      return about_file(entry.path == root_path ? std::move(error)
                                                : in_context(entry.path, std::move(error)));
    }
    const std::string key = entry.name == entry.path ? "" : " (" + entry.path + ')';
    return about_file(in_context("tensor \"" + entry.name + '"' + key, std::move(error)));
  }
  const std::string name = entry.name.empty() ? "" : " (\"" + entry.name + "\")";
  if (entry.path != root_path) error = in_context(entry.path + name, std::move(error));
  return about_file(placed(std::move(error), places));
}

Error Document::placed(Error error, Places places) const {
  error.message.append(" (read as ").append(printable(kind));
  if (error.offset != 0 && places == Places::by_path_and_offset) {
    error.message += ", at byte " + std::to_string(error.offset);
  }
  error.message += ')';
  return error;
}

TensorInfo raw_info(DType dtype, const Shape& shape, std::size_t stored_size,
                    const DecodeOptions& options) {
  TensorInfo info;
  info.dtype = dtype;
  info.shape = shape;
  info.encoding = Encoding::raw;
  info.wire_size = stored_size;
  info.decoded_size = decoded_size(conversion_of_kind(dtype, options.convert_to).value_or(dtype),
                                   shape.element_count(), stored_size);
  return info;
}

}  // namespace tensorwire::detail::model
