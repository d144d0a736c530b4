#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "formats/many_tensors.h"
#include "formats/open_source.h"
#include "formats/signatures.h"

namespace tensorwire::detail::formats {

class Document;
struct MessageTypes;
struct Update;

/// A file that is being opened.
struct InputFile {
  Content content;
  FileEnds ends;
  std::filesystem::path path{};  // empty if it has none
  /// Whether the user named a folder, and so asked for a whole model.
  bool stands_for_folder = false;
  /// Whether even finding the tensors may map the file.
  bool may_map = false;
  /// Whether its signature or its name is that of something else, so that it is taken for a message
  /// only if it is a perfect one.
  bool looks_like_another = false;
  /// Null for the shipped schemas and no stated type.
  std::shared_ptr<const MessageTypes> types{};
};

/// What can be told of a format without reading it. The core library has this much of every format,
/// so that `load` and `save` can say what a file is.
struct Signature {
  std::string_view description;  // such as "a safetensors file"
  std::string_view extensions;   // in lower case, each with a space after it
  /// Protobuf has no signature, and can start as anything does, so this is only a good guess.
  bool (*matches)(const FileEnds& ends);

  template <class F>
  static constexpr Signature of() {
    return {F::description, F::extensions, F::matches};
  }

  /// Whether the path has one of the extensions, in any letter case.
  bool names(const std::filesystem::path& path) const { return has_extension(path, extensions); }
};

/// A format's row in the table. The class that describes it has a static member of each name.
struct Format : Signature {
  /// Adds the file's tensors to the document. It gives false if the file is of a later row's
  /// format, which has the same signature. Errors do not name the file.
  Result<bool> (*list)(Document& document, const InputFile& file);
  /// Writes tensors as a new model. It refuses any name or dtype before it writes a byte. Errors do
  /// not name the file. It is null if we do not write the format.
  Status (*save)(const Saving& saving) = nullptr;
  /// Writes a model that `list` has listed again. Errors name the file that they are about. It is
  /// null if we cannot write the format back.
  Status (*update)(const Update& update) = nullptr;

  template <class F>
  static constexpr Format of() {
    Format format{Signature::of<F>(), F::list};
    if constexpr (requires { F::save; }) format.save = F::save;
    if constexpr (requires { F::update; }) format.update = F::update;
    return format;
  }
};

}  // namespace tensorwire::detail::formats
