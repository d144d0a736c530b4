#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "codec/elements/allowance.h"
#include "codec/elements/claim.h"
#include "codec/elements/stored_array.h"

namespace tensorwire::detail::model {

/// How to get the values of one tensor of a file. Threads may share one. `dtype` is always one that
/// the tensor has a cast to.
class Values {
 public:
  virtual ~Values() = default;

  /// Makes every check that needs no reading, and applies the limits.
  virtual Status charge(DType dtype, Allowance& allowance) const = 0;

  /// For a destination that has passed Claim::check, once charge has succeeded.
  virtual Status read(DType dtype, const Destination& destination, unsigned threads) const = 0;

  /// The values where they lie, unconverted, if they can be used there.
  virtual std::optional<SharedTensor> map() const { return std::nullopt; }

  /// A checksum of the values from the file's index, if it is fit to compare tensors by.
  virtual std::optional<std::uint32_t> fingerprint() const { return std::nullopt; }
};

using ValuesPointer = std::unique_ptr<const Values>;

/// The checksum that some bytes of a source must have.
struct ExpectedChecksum {
  Checksum kind;
  std::uint32_t value;
  bool masked;
  std::size_t begin;  // the range may reach past the array's on both sides
  std::size_t end;

  /// Calls `read(checksum)`, which must add the bytes from `first` to `last`, and adds the others.
  Status verify(const ByteSource& source, std::size_t first, std::size_t last,
                const std::function<Status(Checksum&)>& read) const;
};

class ArrayValues final : public Values {
 public:
  /// `owner` keeps the array's source alive.
  ArrayValues(StoredArray array, std::shared_ptr<const void> owner,
              std::optional<ExpectedChecksum> checksum = {})
      : array_(std::move(array)), owner_(std::move(owner)), checksum_(checksum) {}

  Status charge(DType dtype, Allowance& allowance) const override;
  Status read(DType dtype, const Destination& destination, unsigned threads) const override;
  std::optional<SharedTensor> map() const override;
  std::optional<std::uint32_t> fingerprint() const override;

  Status read_to(DType dtype, const Placement& to, unsigned threads) const;

 private:
  StoredArray array_;
  std::shared_ptr<const void> owner_;
  std::optional<ExpectedChecksum> checksum_;
};

/// Values that have to be put together in a tensor of their own, as strings do.
class MadeValues final : public Values {
 public:
  struct Size {
    Shape shape;
    std::size_t characters = 0;  // of strings, at most
    std::size_t implied = 0;     // elements that are not in the file
  };

  MadeValues(Size size, std::function<Result<Tensor>(DType)> make)
      : size_(std::move(size)), make_(std::move(make)) {}

  Status charge(DType dtype, Allowance& allowance) const override;
  Status read(DType dtype, const Destination& destination, unsigned threads) const override;

 private:
  Size size_;
  std::function<Result<Tensor>(DType)> make_;  // the cast to that dtype may be left undone
};

/// Makes a destination ready for elements of a fixed size, and calls `write(placement)`.
template <class Write>
Status write_numbers(const Destination& destination, DType dtype, const Shape& shape, Write write) {
  Claim claim(destination, dtype, shape);
  TW_TRY(claim.take(decoded_size(dtype, shape.element_count())));
  TW_TRY(write(claim.placement()));
  claim.finish();
  return {};
}

}  // namespace tensorwire::detail::model
