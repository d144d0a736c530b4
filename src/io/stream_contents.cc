#include "io/stream_contents.h"

#include <algorithm>

namespace tensorwire::detail::io {

Status StreamContents::read_past(std::size_t enough) {
  constexpr std::size_t largest_block = std::size_t{16} << 20;
  while (!ended_ && size_ <= enough) {
    const std::size_t capacity = std::clamp(size_, head_size, largest_block);
    auto block = allocate_memory(capacity);
    TW_TRY(block);
    std::size_t held = 0;
    while (held < capacity && !ended_) {
      const auto count = file_.read_some({block->get() + held, capacity - held});
      TW_TRY(count);
      held += *count;
      ended_ = *count == 0;
    }
    slices_.emplace_back(block->get(), held);
    blocks_->push_back(std::move(*block));
    size_ += held;
  }
  return {};
}

}  // namespace tensorwire::detail::io
