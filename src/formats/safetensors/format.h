#pragma once

#include "formats/format.h"

namespace tensorwire::detail::formats {

/// One safetensors file. An index of shards is text, and formats/shards reads that.
struct SafetensorsFormat {
  static constexpr std::string_view description = "a safetensors file";
  static constexpr std::string_view extensions = ".safetensors ";

  /// It starts with the 64-bit length of a header that is far shorter, and then a JSON object.
  static bool matches(const FileEnds& ends) {
    const std::string_view head = ends.first;
    if (head.size() <= 8 || head.substr(4, 4) != std::string_view("\0\0\0\0", 4)) return false;
    const std::size_t brace = head.find_first_not_of(" \t\r\n", 8);
    return brace != std::string_view::npos && head[brace] == '{';
  }

  static Result<bool> list(Document& document, const InputFile& file);

  /// One file, or shards and their index. Either takes the place of both kinds of that name.
  static Status save(const Saving& saving);

  static Status update(const Update& update);

  /// Tensors whose sizes are multiples of 64 bytes come first, so that they stay aligned.
  static Status write(std::span<const TensorToSave> tensors, const Metadata& metadata,
                      OutputFile& out);

  /// The bytes that `write` stores for a tensor, or why it cannot.
  static Result<std::size_t> stored_size(const TensorToSave& tensor);

  /// Writes the one file that the update's document is.
  static Status write_updated(const Update& update, OutputFile& out);
};

}  // namespace tensorwire::detail::formats
