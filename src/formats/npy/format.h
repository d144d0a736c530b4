#pragma once

#include "formats/format.h"
#include "formats/npy/header.h"

namespace tensorwire::detail::formats {

/// One NumPy array. `save` writes it, since it holds no names.
struct NpyFormat {
  static constexpr std::string_view description = "a NumPy array";
  static constexpr std::string_view extensions = ".npy ";

  static bool matches(const FileEnds& ends) { return starts_as_npy(ends.head()); }

  static Result<bool> list(Document& document, const InputFile& file);
};

}  // namespace tensorwire::detail::formats
