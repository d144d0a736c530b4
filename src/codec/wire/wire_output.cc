#include "codec/wire/wire_output.h"

#include <algorithm>
#include <new>

#include "simd/kernels.h"

namespace tensorwire::detail::codec {

void WireOutput::append(Bytes bytes, const std::shared_ptr<const void>& /*owner*/) {
  simd::payload_copier(bytes.size())(bytes.data(), bytes.size(), extend(bytes.size()));
}

StringOutput::StringOutput(std::size_t final_size) {
  text_.reserve(final_size);
  prefer_huge_pages(text_.data(), final_size);
}

std::byte* StringOutput::extend(std::size_t size) {
  text_.append(size, '\0');
  return reinterpret_cast<std::byte*>(text_.data() + text_.size() - size);
}

// Unlike extend, this does not have to zero the bytes first.
void StringOutput::append(Bytes bytes, const std::shared_ptr<const void>& /*owner*/) {
  if (!bytes.empty()) text_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

std::byte* PartsBuilder::extend(std::size_t size) {
  if (size == 0) return spare_.data();
  if (size > spare_.size()) {
    constexpr std::size_t smallest_block = 960;
    auto block = allocate_memory(std::max(size, smallest_block));
    if (!block) throw std::bad_alloc();
    spare_ = {block->get(), capacity_of(*block)};
    contents_.owners.emplace_back(std::move(*block));
    last_slice_ends_at_spare_ = false;
  }
  std::byte* const start = spare_.data();
  spare_ = spare_.subspan(size);
  if (!std::exchange(last_slice_ends_at_spare_, true)) contents_.slices.emplace_back(start, 0);
  Bytes& last = contents_.slices.back();
  last = Bytes(last.data(), last.size() + size);
  contents_.byte_size += size;
  return start;
}

void PartsBuilder::append(Bytes bytes, const std::shared_ptr<const void>& owner) {
  if (owner.use_count() == 0 || bytes.empty() || bytes.size() < smallest_shared_) {
    WireOutput::append(bytes, owner);
    return;
  }
  contents_.owners.push_back(owner);
  contents_.slices.push_back(bytes);
  contents_.byte_size += bytes.size();
  last_slice_ends_at_spare_ = false;
}

Parts PartsBuilder::finish() && {
  Parts parts;
  parts.contents_ = std::make_shared<const Parts::Contents>(std::move(contents_));
  return parts;
}

}  // namespace tensorwire::detail::codec
