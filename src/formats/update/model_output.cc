#include "formats/update/model_output.h"

#include <sys/stat.h>

#include <algorithm>

#include "formats/table.h"
#include "io/inside_folder.h"

namespace tensorwire::detail::formats {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& path) {
  std::error_code problem;
  const fs::path whole = absolute(path.empty() ? "." : path, problem);
  const fs::path found = weakly_canonical(whole, problem);
  return problem ? whole : found;
}

// One spelling for a name in a folder. If the name is a link, that is not followed.
fs::path entry_of(const fs::path& path) { return resolved(path.parent_path()) / path.filename(); }

fs::perms permissions_of_folder(const fs::path& folder) {
  std::error_code problem;
  const fs::perms permissions = status(folder, problem).permissions();
  return problem ? fs::perms::owner_all : permissions & fs::perms::all;
}

// A SavedModel is its folder, whether its graph is binary or text.
bool is_saved_model(const fs::path& graph) { return graph.stem() == "saved_model"; }

Error replaces_input() {
  return fail(ErrorCode::unsupported, 0,
              "the output is a file of the input, and not the model itself; write elsewhere");
}

Error misleading_name(const Update& update) {
  return in_context(update.out.native(),
                    fail(ErrorCode::unsupported, 0, "its name promises another kind of file than ",
                         printable(update.document.kind),
                         ", and an update keeps the kind; to change that, convert the weights"));
}

bool promises_a_file(const fs::path& path) {
  return format_named_by<Signature>(path) != nullptr || !check_name_is_free(path);
}

}  // namespace

bool names_a_folder(const fs::path& out) {
  std::error_code ignored;
  return !out.has_filename() || is_directory(out, ignored);
}

Result<ModelPlace> place_of_file(const Update& update, std::string_view extensions) {
  const fs::path& out = update.out;
  const fs::path name = update.first_file().filename();
  if (names_a_folder(out) || (update.is_named_by_folder && !promises_a_file(out)))
    return ModelPlace{out, name, update.is_named_by_folder};
  const bool keeps_extension = out.extension() == name.extension() && out.extension() != ".pb";
  const bool fits =
      has_extension(out, extensions) && (has_extension(out, ".onnx ") || check_name_is_free(out));
  if (out.filename() != name && !keeps_extension && !fits && promises_a_file(out))
    return misleading_name(update);
  return ModelPlace{out.parent_path(), out.filename()};
}

Result<ModelPlace> place_of_folder(const Update& update) {
  const fs::path& out = update.out;
  const fs::path name = update.first_file().filename();
  if (names_a_folder(out)) return ModelPlace{out, name, true};
  if (out.filename() == name) return ModelPlace{out.parent_path(), name, true};
  if (std::error_code ignored; !exists(out, ignored) && !promises_a_file(out))
    return ModelPlace{out, name, true};
  return in_context(
      out.native(),
      fail(ErrorCode::unsupported, 0, "expected a folder for ", printable(update.document.kind),
           ", found the name of a file; to get one, convert the weights"));
}

ModelOutput::ModelOutput(const Update& update, ModelPlace place)
    : update_(update),
      place_(std::move(place)),
      input_folder_(resolved(update.first_file().parent_path())),
      is_in_place_(entry_of(place_.path()) == entry_of(update.first_file()) ||
                   (is_saved_model(place_.name) && is_saved_model(update.first_file()) &&
                    entry_of(place_.path()).parent_path() == input_folder_)),
      files_(place_.folder, permissions_of_folder(input_folder_)) {
  if (is_in_place_) return;
  for (const fs::path& path : update.document.files.paths())
    input_entries_.insert({entry_of(path), resolved(path)});
}

bool ModelOutput::is_needed_by_input(const fs::path& name) const {
  return input_entries_.contains(entry_of(place_.folder / name));
}

std::vector<fs::path> ModelOutput::old_files() const {
  const fs::path folder = resolved(place_.folder);
  std::vector<fs::path> names;
  for (const fs::path& path :
       is_in_place_ ? update_.document.files.paths() : update_.files_of(place_.path())) {
    const fs::path name = entry_of(path).lexically_relative(folder);
    if (std::error_code ignored; !name.empty() && *name.begin() != ".." && name != place_.name &&
                                 !is_directory(path, ignored))
      names.push_back(name);
  }
  return names;
}

Status ModelOutput::named(const fs::path& name, Status status) const {
  if (status) return status;
  return in_context((name.empty() ? update_.out : place_.folder / name).native(),
                    std::move(status).error());
}

Status ModelOutput::write(const fs::path& name, fs::perms permissions, const Produce& produce) {
  if (is_needed_by_input(name)) return named(name, replaces_input());
  const fs::path path = place_.folder / name;
  if (std::error_code ignored;
      is_regular_file(symlink_status(path, ignored)) && is_cache_blob(path)) {
    return named(
        name,
        fail(ErrorCode::unsupported, 0,
             "it is a blob of a model cache, which several snapshots may share; write elsewhere"));
  }
  return named(name, files_.write(name, permissions, [&](OutputFile& out) {
    out.observe(update_.on_writing);
    return produce(out);
  }));
}

Status ModelOutput::write(const fs::path& name, const Produce& produce) {
  return write(name, update_.document.files.permissions(), produce);
}

Status ModelOutput::copy(const fs::path& from, const fs::path& name) {
  if (entry_of(from) == entry_of(place_.folder / name)) return {};
  auto file = File::open_for_reading(from);
  if (!file) return in_context(from.native(), std::move(file).error());
  return copy(std::move(*file), from, name);
}

Status ModelOutput::copy(File file, const fs::path& from, const fs::path& name) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0)
    return in_context(from.native(), system_error("open the file"));
  const FileSource source(std::move(file), static_cast<std::size_t>(status.st_size));
  return write(name, static_cast<fs::perms>((status.st_mode & 0777U) | 0600U),
               [&](OutputFile& out) { return out.copy(source, 0, source.size()); });
}

// A link that leaves the model stays a link, so that nobody's own files are copied into a model.
Status ModelOutput::bring(const fs::directory_entry& entry, const fs::path& name) {
  std::error_code problem;
  const fs::file_status own = entry.symlink_status(problem);
  if (problem) return in_context(entry.path().native(), system_error("open the file", problem));
  if (is_directory(own))
    return named(name, files_.add_folder(name, own.permissions() & fs::perms::all));
  if (!is_regular_file(own) && !is_symlink(own)) return {};

  const fs::path target = place_.folder / name;
  if (exists(target, problem) && !exists(place_.path(), problem)) {
    if (have_same_content(entry.path(), target)) return {};
    return named(name,
                 fail(ErrorCode::unsupported, 0,
                      "it would be replaced, but is no part of a model; name another folder"));
  }
  auto file = open_inside(input_folder_, update_.document.options().decode.linked_data_dir, name);
  if (file) return copy(std::move(*file), entry.path(), name);
  const int cause = file.error().system_error;
  if (!is_symlink(own) || (cause != 0 && cause != ENOENT))
    return in_context(entry.path().native(), std::move(file).error());
  if (resolved(target) == resolved(entry.path())) return {};
  return named(name, files_.add_link(name, resolved(entry.path())));
}

Status ModelOutput::bring_folder(const std::set<fs::path>& left_out) {
  if (!place_.brings_folder || std::exchange(has_brought_folder_, true)) return {};
  const fs::path folder = resolved(place_.folder);
  std::error_code problem;
  if (equivalent(folder, input_folder_, problem)) return {};
  std::vector<fs::directory_entry> entries;
  for (fs::recursive_directory_iterator entry(input_folder_, problem), end;
       !problem && entry != end; entry.increment(problem)) {
    const fs::path name = entry->path().lexically_relative(input_folder_);
    // These two describe the old files, and hold copies of them.
    const bool is_history = name == ".git" || name == ".cache";
    // A link to a folder that holds files of the model becomes a folder.
    const auto inside = left_out.upper_bound(name);
    std::error_code ignored;
    const bool links_to_model = inside != left_out.end() &&
                                inside->native().starts_with((name / "").native()) &&
                                entry->is_symlink(ignored);
    if (is_history || links_to_model || FileSet::is_temporary(name) || left_out.contains(name) ||
        name == update_.first_file().filename() || entry->path() / "" == folder / "") {
      entry.disable_recursion_pending();
    } else {
      entries.push_back(*entry);
    }
  }
  if (problem) return in_context(input_folder_.native(), system_error("open the folder", problem));
  for (const fs::directory_entry& entry : entries)
    TW_TRY(bring(entry, entry.path().lexically_relative(input_folder_)));
  return {};
}

void ModelOutput::remove_at_once(const fs::path& name) {
  if (!is_needed_by_input(name)) files_.remove_at_once(name);
}

void ModelOutput::remove_afterwards(const fs::path& name) {
  if (!is_needed_by_input(name)) files_.remove_afterwards(name);
}

Status ModelOutput::finish(const Produce& produce) {
  TW_TRY(bring_folder({}));
  if (place_.brings_folder || !files_.empty() || !update_.out.has_filename()) {
    TW_TRY(write(place_.name, produce));
    return named({}, files_.commit());
  }
  // One file alone is written as `save` writes it: through a link, or into a pipe.
  return named(place_.name, [&]() -> Status {
    const ModelFiles& input = update_.document.files;
    if (input.holds(place_.path()) == ModelFiles::Holding::as_another) return replaces_input();
    auto out = OutputFile::create(place_.path(), input.permissions());
    TW_TRY(out);
    out->observe(update_.on_writing);
    TW_TRY(produce(*out));
    return out->commit();
  }());
}

Status ModelOutput::finish_with_copy() {
  if (is_in_place_) return named({}, files_.commit());
  const auto content = update_.open(update_.first_file());
  TW_TRY(content);
  return finish([&](OutputFile& out) { return out.copy(**content, 0, (*content)->size()); });
}

}  // namespace tensorwire::detail::formats
