#include "codec/elements/conversion/underflow.h"

#include <utility>

namespace tensorwire::detail::codec {

void Underflow::join(Underflow&& other) {
  survived_ |= other.survived_;
  if (other.error_ && (!error_ || other.error_index_ < error_index_)) {
    error_ = std::move(other.error_);
    error_index_ = other.error_index_;
  }
  for (const Run& run : other.lifted_) add_lifted(run);
}

void Underflow::add_lifted(const Run& run) {
  if (!lifted_.empty()) {
    Run& last = lifted_.back();
    const bool continues =
        run.element_size == last.element_size && run.place.sizes == last.place.sizes &&
        run.place.strides == last.place.strides &&
        (run.place.is_contiguous()
             ? run.place.address_of(run.first, run.element_size) ==
                   last.place.address_of(last.first + last.count, run.element_size)
             : run.place.data == last.place.data && run.first == last.first + last.count);
    if (continues) {
      last.count += run.count;
      return;
    }
  }
  lifted_.push_back(run);
}

Status Underflow::settle_vanished() {
  if (!survived_) return error_ ? Status(*error_) : Status();
  // The smallest non-zero value is a 1 in the lowest byte.
  for (const Run& run : std::exchange(lifted_, {})) {
    for (std::size_t i = run.first; i < run.first + run.count; ++i) {
      *run.place.address_of(i, run.element_size) = std::byte{0};
    }
  }
  return {};
}

}  // namespace tensorwire::detail::codec
