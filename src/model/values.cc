#include "model/values.h"

#include <algorithm>
#include <vector>

#include "model/tasks.h"

namespace tensorwire::detail::model {
namespace {

// Lets bytes pass that are wanted only for their checksum.
class DiscardingSink final : public ByteSink {
 public:
  explicit DiscardingSink(std::size_t size) : block_(std::min<std::size_t>(size, 64 << 10)) {}

  Status put(Bytes /*bytes*/) override { return {}; }
  std::span<std::byte> room() override { return block_; }
  Status commit(std::size_t /*size*/) override { return {}; }

 private:
  std::vector<std::byte> block_;
};

Status add_range(const ByteSource& source, std::size_t begin, std::size_t end, Checksum& checksum) {
  DiscardingSink nowhere(end - begin);
  SummingSink summing(nowhere, checksum);
  return source.pour(begin, end - begin, summing);
}

}  // namespace

Status ExpectedChecksum::verify(const ByteSource& source, std::size_t first, std::size_t last,
                                const std::function<Status(Checksum&)>& read) const {
  Checksum checksum = kind;
  TW_TRY(add_range(source, begin, first, checksum));
  TW_TRY(read(checksum));
  TW_TRY(add_range(source, last, end, checksum));
  if ((masked ? masked_crc(checksum.value) : checksum.value) == value) return {};
  return fail(ErrorCode::malformed, begin, "the data is damaged: it fails its checksum");
}

Status ArrayValues::charge(DType dtype, Allowance& allowance) const {
  return allowance.take_decoded({dtype, array_.shape}, decoded_size(dtype, array_.count()));
}

Status ArrayValues::read(DType dtype, const Destination& destination, unsigned threads) const {
  return write_numbers(destination, dtype, array_.shape,
                       [&](const Placement& to) { return read_to(dtype, to, threads); });
}

Status ArrayValues::read_to(DType dtype, const Placement& to, unsigned threads) const {
  if (!checksum_) return read_in_parts(array_, dtype, to, threads);
  const std::size_t first = array_.where.first_value;
  return checksum_->verify(*array_.source, first, first + array_.byte_size(), [&](Checksum& sum) {
    return read_in_parts(array_, dtype, to, threads, &sum);
  });
}

std::optional<SharedTensor> ArrayValues::map() const {
  auto mapped = array_.map();
  if (!mapped || mapped->owner() == nullptr) return std::nullopt;
  return std::move(*mapped);
}

std::optional<std::uint32_t> ArrayValues::fingerprint() const {
  return checksum_ ? std::optional(checksum_->value) : std::nullopt;
}

Status MadeValues::charge(DType dtype, Allowance& allowance) const {
  const Charged tensor{dtype, size_.shape};
  TW_TRY(allowance.take_decoded(
      tensor, decoded_size(dtype, size_.shape.element_count(), size_.characters)));
  return allowance.take_fill(tensor, decoded_size(dtype, size_.implied));
}

Status MadeValues::read(DType dtype, const Destination& destination, unsigned /*threads*/) const {
  auto made = make_(dtype);
  TW_TRY(made);
  if (made->dtype() == dtype && destination.kind == Destination::Kind::tensor) {
    *static_cast<Tensor*>(destination.object) = std::move(*made);
    return {};
  }
  const Bytes bytes = made->bytes();
  const SliceSource source({&bytes, 1});
  return write_numbers(destination, dtype, size_.shape, [&](const Placement& to) {
    return StoredArray{{made->dtype()}, size_.shape, &source}.read(dtype, to);
  });
}

}  // namespace tensorwire::detail::model
