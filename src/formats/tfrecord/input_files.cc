#include "formats/tfrecord/input_files.h"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <memory>

namespace tensorwire::detail::formats {
namespace {

namespace fs = std::filesystem;

Result<std::vector<std::string>> matches_of(const std::string& pattern) {
  // A folder that cannot be read must not pass for an empty one.
  thread_local int last_problem = 0;
  const auto stops = [](const char* /*folder*/, int problem) {
    last_problem = problem;
    return static_cast<int>(problem != ENOENT && problem != ENOTDIR);
  };
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  const int status = glob(pattern.c_str(), GLOB_MARK | GLOB_NOSORT, stops, &found);
  if (status != 0 && status != GLOB_NOMATCH) {
    const int problem = status == GLOB_NOSPACE ? ENOMEM : last_problem;
    return system_error("read a folder", {problem, std::generic_category()});
  }
  const bool wants_partial = pattern.find(".partial") != std::string::npos;
  std::vector<std::string> names;
  for (const std::string_view name : std::span(found.gl_pathv, found.gl_pathc)) {
    if (name.ends_with('/') || (name.ends_with(".partial") && !wants_partial)) continue;
    names.emplace_back(name);
  }
  if (names.empty()) return fail(ErrorCode::not_found, 0, "no file matches the pattern");
  // glob's own order follows the locale, on which two shards may differ.
  std::ranges::sort(names);
  return names;
}

Result<RecordInput> input_file_at(const std::string& name) {
  std::error_code problem;
  const fs::file_status status = fs::status(name, problem);
  if (!problem && is_directory(status)) problem = std::make_error_code(std::errc::is_a_directory);
  const fs::path full_path = problem ? fs::path() : fs::absolute(name, problem);
  if (problem) return in_context(name, system_error("open the file", problem));
  return RecordInput{name, full_path, is_regular_file(status)};
}

}  // namespace

Result<RecordReader> RecordInput::open(const RecordReadOptions& options) const {
  auto file = File::open_for_reading(full_path);
  if (!file) return in_context(name, std::move(file).error());
  return open_records(std::move(*file), {}, name, options);
}

Result<std::vector<RecordInput>> find_input_files(const RecordFiles& files) {
  std::vector<RecordInput> found;
  for (const fs::path& path : files.paths()) {
    std::error_code ignored;
    const bool is_glob =
        path.native().find_first_of("*?[") != std::string::npos && !fs::exists(path, ignored);
    auto names = is_glob ? matches_of(path) : std::vector{path.native()};
    if (!names) return in_context(path.native(), std::move(names).error());
    for (const std::string& name : *names) {
      auto file = input_file_at(name);
      TW_TRY(file);
      found.push_back(std::move(*file));
    }
  }
  if (found.empty()) return fail(ErrorCode::not_found, 0, "the list of files is empty");
  return found;
}

std::vector<RecordInput> files_of_shard(std::vector<RecordInput> files, std::size_t shard,
                                        std::size_t shard_count) {
  const std::size_t dealt = files.size() - files.size() % shard_count;
  std::vector<RecordInput> own;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (i < dealt && i % shard_count != shard) continue;
    // Each shared file starts with another shard, so that the odd records are spread too.
    if (i >= dealt) files[i].share = {(shard + i - dealt) % shard_count, shard_count};
    own.push_back(std::move(files[i]));
  }
  return own;
}

}  // namespace tensorwire::detail::formats
