#pragma once

#include "formats/format.h"

namespace tensorwire::detail::formats {

/// A zip archive of NumPy arrays.
struct NpzFormat {
  static constexpr std::string_view description = "a zip archive, as .npz and PyTorch files are";
  static constexpr std::string_view extensions = ".npz ";

  static bool matches(const FileEnds& ends) {
    return ends.first.starts_with("PK\3\4") || ends.first.starts_with("PK\5\6");
  }

  static Result<bool> list(Document& document, const InputFile& file);

  /// Members are stored, with their values at multiples of 64 bytes.
  static Status save(const Saving& saving);

  static Status update(const Update& update);
};

}  // namespace tensorwire::detail::formats
