#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "codec/elements/cast.h"
#include "io/replace_file.h"
#include "tensorwire/types/tensor_view.h"

namespace tensorwire::detail::formats {

/// A tensor that NumPy can hold, ready to be written. It borrows the elements.
class NpyWriter {
 public:
  static Result<NpyWriter> prepare(const TensorView& tensor, std::optional<Target> convert_to);

  std::size_t size() const { return header_.size() + tensor_.shape().element_count() * item_size_; }

  std::size_t header_size() const { return header_.size(); }

  /// Fails only if the sink does.
  Status write(const Sink& sink) const;

 private:
  NpyWriter(TensorView tensor, Target target) : tensor_(std::move(tensor)), target_(target) {}

  Status write_strings(const Sink& sink) const;

  TensorView tensor_;
  Target target_;
  std::size_t item_size_ = 0;
  std::string header_;
};

}  // namespace tensorwire::detail::formats
