#include "codec/elements/allowance.h"

#include "core/dtype_traits.h"
#include "core/memory.h"

namespace tensorwire::detail::codec {
namespace {

[[gnu::cold]] Error over_limit(const Charged& tensor, std::size_t own, std::size_t total,
                               const char* what, Option option, std::size_t limit) {
  const std::string with_others =
      total == own ? "" : " (" + std::to_string(total) + " with the tensors before it)";
  return fail(ErrorCode::limit_exceeded, tensor.offset, tensor.dtype, " of shape ", tensor.shape,
              " needs ", own == SIZE_MAX ? "at least " : "", own, what, with_others, ", but ",
              option, " is ", limit);
}

}  // namespace

Status Allowance::take_decoded(const Charged& tensor, std::size_t size) {
  decoded_ = saturating_add(decoded_, size);
  if (decoded_ <= limits_.max_decoded_bytes) return {};
  return over_limit(tensor, size, decoded_, " bytes", Option::max_decoded_bytes,
                    limits_.max_decoded_bytes);
}

Status Allowance::take_fill(const Charged& tensor, std::size_t size, std::size_t earlier) {
  fill_ = saturating_add(fill_, saturating_add(size, earlier));
  if (fill_ <= limits_.max_fill_bytes) return {};
  return over_limit(tensor, size, fill_, " bytes of repeats or zeros that are not on the wire",
                    Option::max_fill_bytes, limits_.max_fill_bytes);
}

Status Allowance::take_stored(const Charged& tensor, std::size_t size) {
  const std::size_t free = std::min(size, stored_left_);
  stored_left_ -= free;
  fill_ = saturating_add(fill_, size - free);
  if (fill_ <= limits_.max_fill_bytes) return {};
  return over_limit(tensor, size - free, fill_, " bytes that overlap those of other tensors",
                    Option::max_fill_bytes, limits_.max_fill_bytes);
}

Error Allowance::too_many(std::size_t offset) {
  return fail(ErrorCode::limit_exceeded, offset, "there are more tensors than ",
              Option::max_tensors, " allows");
}

Error Allowance::too_much_text(std::size_t offset) {
  return fail(ErrorCode::limit_exceeded, offset,
              "the paths and names of the tensors repeat more text than ", Option::max_fill_bytes,
              " allows");
}

std::size_t decoded_size(DType dtype, std::size_t count, std::size_t characters) {
  if (dtype != DType::string) return saturating_multiply(count, traits(dtype).size);
  return saturating_add(saturating_multiply(count, sizeof(std::size_t)), characters);
}

}  // namespace tensorwire::detail::codec
