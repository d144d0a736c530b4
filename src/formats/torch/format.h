#pragma once

#include "formats/format.h"

namespace tensorwire::detail::formats {

/// What `torch.save` writes: a zip archive with a pickle in it, or in the older form, pickles in a
/// row.
struct TorchFormat {
  static constexpr std::string_view description = "a PyTorch file";
  static constexpr std::string_view extensions = ".pt .pth ";

  static bool matches(const FileEnds& ends) {
    return ends.first.starts_with("PK\3\4") || is_older_form(ends);
  }

  /// Its first pickle is one magic number, which protocol 4 puts in a frame.
  static bool is_older_form(const FileEnds& ends) {
    constexpr std::string_view magic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    const std::size_t place = ends.first.find(magic);
    return ends.first.starts_with('\x80') && (place == 2 || place == 11);
  }

  static Result<bool> list(Document& document, const InputFile& file);
};

}  // namespace tensorwire::detail::formats
