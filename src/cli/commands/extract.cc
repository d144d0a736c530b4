#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "commands/commands.h"
#include "failure.h"
#include "file_names.h"
#include "input_file.h"
#include "print/numbers.h"
#include "print/output.h"
#include "print/progress.h"
#include "print/table.h"

namespace tensorwire::cli {
namespace {

namespace fs = std::filesystem;

struct PlannedFile {
  std::size_t index;
  std::string name;
  std::string remark;
};

// NumPy pads strings to the longest. That padding is not in the input, so it is taken from
// `padding_left`, which starts at the limit on such bytes.
bool fits_npy(const Chosen& chosen, const TensorInfo& info, std::size_t& padding_left) {
  constexpr std::size_t numpy_max_rank = 64;
  if (info.dtype != DType::string) return info.shape.rank() <= numpy_max_rank;
  const auto tensor = chosen.read();
  if (!tensor) return true;  // the fault is reported when its turn comes
  const Strings strings = tensor->strings().value();
  std::size_t longest = 0;
  for (const std::string_view text : strings) longest = std::max(longest, text.size());
  std::size_t left = padding_left;
  for (const std::string_view text : strings) {
    if (longest - text.size() > left) return false;
    left -= longest - text.size();
  }
  if (!encode_npy(*tensor)) return false;
  padding_left = left;
  return true;
}

void make_folder(const fs::path& folder, fs::perms of_files) {
  if (std::error_code ignored; is_directory(folder, ignored)) return;
  if (folder.has_parent_path()) make_folder(folder.parent_path(), of_files);
  if (mkdir(folder.c_str(), static_cast<mode_t>(with_search_bits(of_files))) == 0) return;
  const int cause = errno;
  if (std::error_code ignored; is_directory(folder, ignored)) return;
  errno = cause;
  fail_with_errno(escaped(folder.native()) + ": cannot make the folder");
}

// One wait for the disk, in place of one for each file.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  if (syncfs(descriptor) != 0)
    fail_with_errno(escaped(folder.native()) + ": cannot write the files");
  close(descriptor);
}

class Extraction {
 public:
  Extraction(const InputFile& input, const ExtractArguments& arguments, std::size_t most_padding)
      : input_(input),
        arguments_(arguments),
        folder_(arguments.folder),
        most_padding_(most_padding) {}

  void add(const Weights& weights) {
    const std::vector<PlannedFile> files = plan(weights);
    permissions_ = weights.permissions();
    make_folder(folder_, permissions_);
    if (!progress_) progress_.emplace("writing", input_.has_records() ? 0 : files.size());
    for (const PlannedFile& file : files) {
      progress_->advance();
      write(weights, file);
    }
  }

  void flush() { table_.flush(); }

  int finish() {
    flush();
    if (written_ == 0 && faults_.count() != 0) return faults_.finish();
    make_folder(folder_, permissions_);
    sync_folder(folder_);
    print(input_.description() + ": wrote " + count_text(written_, "tensor") + " to " +
          escaped(folder_.native()) + '\n');
    flush_output();
    tell_skipped(skipped_);
    if (arguments_.conversion.dtype && !has_converted_) {
      input_.refuse("no tensor holds the kind of number that --dtype names");
    }
    return faults_.finish();
  }

 private:
  // All that can be refused without reading the values is refused here, before a file is written.
  std::vector<PlannedFile> plan(const Weights& weights) {
    if (arguments_.conversion.dtype && !input_.has_records()) weights.keys().value();
    weights.check_limits().value();
    std::size_t padding_left = most_padding_;
    std::vector<PlannedFile> files;
    for (std::size_t index = 0; index < weights.size(); ++index) {
      const WeightEntry entry = weights.entry(index);
      if (entry.fault) {
        faults_.report(*entry.fault);
      } else if (!entry.has_values) {
        ++skipped_;
      } else {
        files.push_back(plan_file({weights, index}, entry, padding_left));
        const fs::path path = folder_ / files.back().name;
        if (std::error_code ignored; !exists(symlink_status(path, ignored))) continue;
        weights.check_output(path).value();
        if (!arguments_.force)
          throw Failure(escaped(path.native()) + " exists; --force replaces it");
      }
    }
    return files;
  }

  PlannedFile plan_file(const Chosen& chosen, const WeightEntry& entry, std::size_t& padding_left) {
    const std::string stem = stems_.next(file_title(entry));
    const DType dtype = chosen.weights.converted_dtype(chosen.index);
    has_converted_ = has_converted_ || dtype == arguments_.conversion.dtype;
    if (!fits_npy(chosen, entry.info, padding_left)) {
      return {chosen.index, stem + ".pb",
              "as a TensorProto, since .npy cannot hold it within the limits"};
    }
    if (plain_dtype(dtype) == dtype) return {chosen.index, stem + ".npy", ""};
    return {chosen.index, stem + ".npy",
            std::string("as ")
                .append(to_string(plain_dtype(dtype)))
                .append(", since NumPy has no ")
                .append(to_string(dtype))};
  }

  // A sparse tensor's parts share its name, so they go by their paths. A feature's name is in every
  // record, so it follows the record's number.
  std::string file_title(const WeightEntry& entry) const {
    if (entry.name.empty() || entry.role == WeightRole::component) {
      return entry.path == whole_file ? input_.stem() : entry.path;
    }
    return (input_.has_records() ? entry.path.substr(0, entry.path.find(']') + 1) : "") +
           entry.name;
  }

  void write(const Weights& weights, const PlannedFile& file) {
    const auto tensor = Chosen{weights, file.index}.read();
    if (!tensor) return faults_.report(tensor.error());
    const fs::path path = folder_ / file.name;
    // Saving would follow a link out of the folder, or wait on a pipe.
    std::error_code ignored;
    const auto status = symlink_status(path, ignored);
    if (is_symlink(status) || is_other(status)) remove(path, ignored);

    const WeightEntry entry = weights.entry(file.index);
    EncodeOptions options{.dialect = output_dialect(entry)};
    if (file.name.ends_with(".npy")) options.convert_to = plain_dtype(tensor->dtype());
    save(path, *tensor, options, {.permissions = permissions_, .sync = false}).value();
    table_.add({escaped(file.name), escaped(entry.path), file.remark});
    ++written_;
  }

  const InputFile& input_;
  const ExtractArguments& arguments_;
  fs::path folder_;
  std::size_t most_padding_;
  fs::perms permissions_ = FileOptions().permissions;
  FileStems stems_;
  Faults faults_;
  Table table_;
  std::optional<Progress> progress_;
  std::size_t written_ = 0;
  std::size_t skipped_ = 0;
  bool has_converted_ = false;
};

}  // namespace

int run_extract(const ReadArguments& reading, const ExtractArguments& arguments) {
  InputFile input(reading, arguments.conversion);
  Extraction extraction(input, arguments, reading.max_bytes.value_or(Limits().max_fill_bytes));
  // Where a file may be in the way, every record's names have to be known first.
  std::error_code absent;
  if (!arguments.force && !fs::is_empty(arguments.folder, absent) && !absent) {
    extraction.add(input.whole());
    return extraction.finish();
  }
  try {
    while (const auto weights = input.next()) extraction.add(*weights);
  } catch (const Exception&) {
    extraction.flush();
    throw;
  }
  return extraction.finish();
}

}  // namespace tensorwire::cli
