#include "model/tasks.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace tensorwire::detail::model {

Status read_in_parts(const StoredArray& array, DType dtype, const Placement& to, unsigned threads,
                     Checksum* checksum) {
  constexpr std::size_t smallest_part = std::size_t{2} << 20;
  constexpr std::size_t most_parts = 1024;  // so that rounding the step up leaves none empty
  const std::size_t count = array.count();
  const std::size_t parts =
      std::min({std::size_t{threads}, array.byte_size() / smallest_part, most_parts});
  if (parts < 2 || !array.source->can_seek()) return array.read_part(dtype, to, 0, count, checksum);

  const std::size_t step = round_up(count / parts + 1, Tensor::alignment);
  const auto size_of = [&](std::size_t part) { return std::min(step, count - part * step); };
  std::vector<Checksum> sums;
  if (checksum != nullptr) sums.assign(parts, {checksum->extend, checksum->reflected_polynomial});
  TW_TRY(run_tasks(parts, threads, [&](std::size_t part) {
    return array.read_part(dtype, to, part * step, size_of(part),
                           sums.empty() ? nullptr : &sums[part]);
  }));
  for (std::size_t part = 0; part < sums.size(); ++part) {
    checksum->join(sums[part].value, array.coding.byte_size(size_of(part)));
  }
  return {};
}

}  // namespace tensorwire::detail::model
