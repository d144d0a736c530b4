#include "tensorwire/named_tensors.h"

#include "core/near_names.h"
#include "core/status.h"
#include "core/text.h"

namespace tensorwire {

using namespace detail::core;

void NamedTensors::set(std::string name, SharedTensor tensor) {
  tensors_.insert_or_assign(std::move(name), std::move(tensor));
}

const SharedTensor* NamedTensors::find(std::string_view name) const& {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? nullptr : &found->second;
}

Result<TensorView> NamedTensors::view(std::string_view name) const& {
  if (const SharedTensor* found = find(name)) return found->view();
  std::string names;
  NearNames near(name);
  for (const auto& entry : tensors_) {
    names += (names.empty() ? "\"" : ", \"") + entry.first + '"';
    near.consider(entry.first);
  }
  // The names of a whole model are too many to read through.
  constexpr std::size_t most_listed = 8;
  const bool suggests = size() > most_listed && !near.suggestion().empty();
  const std::string advice =
      suggests ? near.suggestion() : "; found " + (empty() ? "none" : printable(names));
  Error error =
      fail(ErrorCode::not_found, 0, "no tensor is named \"", printable(name), "\"", advice);
  error.tensor = name;
  error.whose = whose_;
  return error;
}

bool NamedTensors::erase(std::string_view name) {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) return false;
  tensors_.erase(found);
  return true;
}

void NamedTensors::clear() noexcept {
  tensors_.clear();
  metadata.clear();
}

Error NamedTensors::about(std::string_view name, Error error) {
  return about_tensor(name, std::move(error));
}

}  // namespace tensorwire
