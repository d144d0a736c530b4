#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codec/unread/unread_tensor.h"

namespace tensorwire::detail::formats {

/// Some of a tensor's elements: a range of each axis, or a list of rows in place of the first
/// range.
struct Selection {
  std::vector<std::int64_t> starts;
  Shape shape;  // of what is selected
  std::optional<std::span<const std::int64_t>> rows{};
};

class FileTensor;
using TensorPointer = std::shared_ptr<const FileTensor>;

/// An unread tensor of a file. It keeps alive all that it is read from.
class FileTensor : public UnreadTensor {
 public:
  virtual DType dtype() const = 0;

  /// The selected elements, as a tensor that borrows this one and the selection. By default,
  /// reading it reads this one whole.
  virtual TensorPointer part(const Selection& selection) const;

  /// The checksum that the file's index gives for the values, if it gives one.
  virtual std::optional<std::uint32_t> stored_checksum() const { return std::nullopt; }

  /// The values as `reading` asks for them, in a new tensor.
  Result<Tensor> read(const Reading& reading, const Allowance& allowance) const;
  /// The same for a tensor that is alone in its file, converted and limited as the options say.
  Result<Tensor> read(const DecodeOptions& options) const {
    return read({options.convert_to.value_or(dtype()), options.out_of_range},
                Allowance(options.limits));
  }

  /// All the values, unconverted. The caller must have applied the limits.
  Result<Tensor> read_whole(bool verify = true) const;
};

/// A tensor that has to be put together in memory of its own first, as strings and sparse ones do.
class MadeTensor final : public FileTensor {
 public:
  struct Size {
    std::size_t characters = 0;  // of strings, at most
    std::size_t implied = 0;     // elements that are not in the file
    std::size_t stored = 0;      // as Cost has it
  };

  /// `make(verify)` gives the tensor as `dtype`.
  MadeTensor(DType dtype, Shape shape, Size size, std::function<Result<Tensor>(bool)> make)
      : dtype_(dtype), shape_(std::move(shape)), size_(size), make_(std::move(make)) {}

  DType dtype() const override { return dtype_; }
  const Shape& shape() const override { return shape_; }
  Result<Cost> cost(DType dtype) const override;
  Status fill(const Reading& reading, const Placement& to, Filled& filled) const override;

 private:
  DType dtype_;
  Shape shape_;
  Size size_;
  std::function<Result<Tensor>(bool)> make_;
};

/// Does for a tensor in memory what UnreadTensor::fill does.
Status fill_from(const TensorView& tensor, const Reading& reading, const Placement& to,
                 Filled& filled);

}  // namespace tensorwire::detail::formats
