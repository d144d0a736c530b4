#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "codec/wire/field.h"
#include "formats/document.h"

namespace tensorwire::detail::formats {

/// What update_weights asks of a format.
struct Update {
  const Document& document;
  const UpdateOptions& options;
  /// New values by entry. Each has its entry's shape, and fits its dtype.
  std::map<std::size_t, SharedTensor> changed{};
  std::filesystem::path out{};
  /// Whether the user named the model by its folder.
  bool is_named_by_folder = false;
  /// The files of the model at a path; none if there is no model that opens.
  std::function<std::vector<std::filesystem::path>(const std::filesystem::path&)> files_of{};
  /// Is told of the bytes that are about to be written.
  std::function<Status(std::size_t)> on_writing{};

  /// The file that leads to the model's others.
  const std::filesystem::path& first_file() const { return document.files.paths().front(); }

  /// Opens a file of the model once more. Errors name it.
  Result<Content> open(const std::filesystem::path& path) const;

  /// The dtype that `store_as` gives an entry, in a format that is converted.
  DType converted_dtype(std::size_t index) const;

  /// Whether an entry that is to be stored as `dtype` stays as it is.
  bool is_kept(std::size_t index, DType dtype) const {
    return dtype == document[index].info.dtype && !changed.contains(index);
  }

  /// An entry as it is to be stored. It borrows this.
  TensorToSave to_save(std::size_t index, DType dtype) const;
  TensorToSave to_save(std::size_t index) const { return to_save(index, converted_dtype(index)); }

  /// An error about the model as a whole.
  template <class... Pieces>
  Error refusal(const Pieces&... pieces) const {
    return document.about_file(fail(ErrorCode::unsupported, 0, pieces...));
  }
};

/// The fields of a sound message in one piece, less those that `is_dropped`.
std::string fields_but(const Reader& message, const std::function<bool(const Field&)>& is_dropped);

}  // namespace tensorwire::detail::formats
