#pragma once

#include <cstddef>
#include <vector>

#include "codec/elements/cast.h"
#include "core/memory.h"
#include "tensorwire/types/strided_view.h"

namespace tensorwire::detail::codec {

/// Reads the elements of a StridedView in row-major order, with no copy of them all. It borrows the
/// view. Any member may throw std::bad_alloc.
class Gather {
 public:
  /// The most that run() gives at once.
  static constexpr std::size_t longest_run = 1024;

  explicit Gather(const StridedView& view);

  DType dtype() const { return view_.dtype(); }
  const Shape& shape() const { return view_.shape(); }

  /// Refuses a byte that is no element, as the function of this name does for a row-major tensor.
  Status check_sub_byte_elements();

  /// Runs Cast::look_ahead, which a cast needs before the members below take it.
  Status look_ahead(Cast& cast);

  /// Gives the error for the first element on which the cast fails, if there is one.
  Status check(const Cast& cast);

  /// Writes `count` elements from number `first` on. Returns false if the cast failed on any.
  [[nodiscard]] bool copy(std::size_t first, std::size_t count, const Cast& cast, std::byte* out);

  /// The same elements as they are, valid until the next call. Neighbouring runs are cheap.
  const std::byte* run(std::size_t first, std::size_t count);

 private:
  struct Axis {
    std::size_t size;
    std::ptrdiff_t in_stride;  // bytes
    std::size_t inner_count;   // the elements in one step along it
  };

  void apply(const Cast& cast, const std::byte* in, std::size_t count, std::byte* out);
  void copy_range(std::size_t axis, const std::byte* in, std::size_t first, std::size_t count,
                  const Cast& cast, std::byte* out);
  void copy_steps(std::size_t axis, std::size_t steps, const Axis* across, const std::byte* in,
                  const Cast& cast, std::byte* out);
  void copy_line(std::size_t count, const std::byte* in, const Cast& cast, std::byte* out);
  void copy_plane(const Axis& across, const std::byte* in, const Cast& cast, std::byte* out);
  void narrow_and_interleave(const Axis& across, const std::byte* in, const Cast& cast,
                             std::byte* out);

  const StridedView& view_;
  std::size_t element_size_;
  std::vector<Axis> axes_;  // never empty; none has size 1 unless it is alone
  bool failed_ = false;
  Memory tile_;
  Memory band_;
  std::size_t band_first_ = 0;
  std::size_t band_count_ = 0;
};

}  // namespace tensorwire::detail::codec
