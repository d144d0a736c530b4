#pragma once

#include <filesystem>
#include <set>
#include <string_view>
#include <vector>

#include "formats/update/update.h"
#include "io/replace_files.h"

// Where an updated model goes, and what keeps it from harming the files around it.
namespace tensorwire::detail::formats {

struct ModelPlace {
  std::filesystem::path folder;
  /// The file that leads to the model's others, relative to the folder.
  std::filesystem::path name;
  /// Whether the files that lie beside the model come along.
  bool brings_folder = false;

  std::filesystem::path path() const { return folder / name; }
};

/// Whether the output is a folder that exists, or is spelled as one.
bool names_a_folder(const std::filesystem::path& out);

/// The place for a model that is a file, whose name may have one of `extensions`. A model that was
/// named by its folder may go to a folder.
Result<ModelPlace> place_of_file(const Update& update, std::string_view extensions);

/// The place for a model that is a folder.
Result<ModelPlace> place_of_folder(const Update& update);

/// The files of an updated model, which appear together. Names are relative to the place's folder.
/// Errors name the file.
class ModelOutput {
 public:
  ModelOutput(const Update& update, ModelPlace place);

  /// Whether the output takes the place of the input.
  bool is_in_place() const { return is_in_place_; }

  /// Whether the input needs the file of this name, and is not being replaced.
  bool is_needed_by_input(const std::filesystem::path& name) const;

  /// The other files of the model that is being replaced, as far as they are in the folder.
  std::vector<std::filesystem::path> old_files() const;

  Status write(const std::filesystem::path& name, const Produce& produce);

  /// Copies a file, unless it is there already.
  Status copy(const std::filesystem::path& from, const std::filesystem::path& name);

  /// Copies what lies beside the input, less `left_out`, if the place asks for that.
  Status bring_folder(const std::set<std::filesystem::path>& left_out);

  /// As FileSet's, but they spare what the input needs.
  void remove_at_once(const std::filesystem::path& name);
  void remove_afterwards(const std::filesystem::path& name);

  /// Writes the place's own file, and puts everything in place.
  Status finish(const Produce& produce);

  /// The same, where that file is the input's first, unchanged.
  Status finish_with_copy();

 private:
  Status write(const std::filesystem::path& name, std::filesystem::perms permissions,
               const Produce& produce);
  Status bring(const std::filesystem::directory_entry& entry, const std::filesystem::path& name);
  Status copy(File file, const std::filesystem::path& from, const std::filesystem::path& name);
  Status named(const std::filesystem::path& name, Status status) const;

  const Update& update_;
  ModelPlace place_;
  std::filesystem::path input_folder_;
  std::set<std::filesystem::path> input_entries_;
  bool is_in_place_;
  bool has_brought_folder_ = false;
  FileSet files_;
};

}  // namespace tensorwire::detail::formats
