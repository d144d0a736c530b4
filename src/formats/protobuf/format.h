#pragma once

#include "formats/format.h"

namespace tensorwire::detail::formats {

/// A protobuf message in binary, text format or JSON. It has no signature, so it is what a file is
/// tried as when no other format takes it.
struct ProtobufFormat {
  static constexpr std::string_view description = "a protobuf message";
  static constexpr std::string_view extensions = ".pb ";

  static bool matches(const FileEnds& /*ends*/) { return false; }

  static Result<bool> list(Document& document, const InputFile& file);

  /// A GraphDef with a Const node for each tensor, whose values start at multiples of 64 bytes. Any
  /// metadata is in an attribute of a last node that does nothing.
  static Status save(const Saving& saving);

  static Status update(const Update& update);
};

}  // namespace tensorwire::detail::formats
