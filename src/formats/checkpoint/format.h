#pragma once

#include "formats/format.h"

namespace tensorwire::detail::formats {

/// A TensorFlow checkpoint, which is opened by its index.
struct CheckpointFormat {
  static constexpr std::string_view description = "the index of a TensorFlow checkpoint";
  static constexpr std::string_view extensions = ".index ";

  /// The magic number that ends a LevelDB table.
  static constexpr std::string_view table_magic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

  static bool matches(const FileEnds& ends) { return ends.last.ends_with(table_magic); }

  static Result<bool> list(Document& document, const InputFile& file);

  /// The index and one data file, whose values start at multiples of 64 bytes.
  static Status save(const Saving& saving);

  static Status update(const Update& update);
};

}  // namespace tensorwire::detail::formats
