#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/faults.h"
#include "cli/file_names.h"
#include "cli/input_file.h"
#include "cli/overflow.h"
#include "cli/print/numbers.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "cli/print/table.h"
#include "formats/npy/header.h"
#include "formats/npy/writer.h"
#include "formats/tensor_file/save.h"

namespace tensorwire::cli {
namespace {

namespace fs = std::filesystem;

struct PlannedFile {
  std::size_t index;
  std::string name;
  std::string remark;
};

// NumPy pads strings to the longest, and that padding is not in the file.
bool fits_npy(const Document& document, std::size_t index, detail::model::Allowance& allowance) {
  const TensorInfo& info = document.info(index);
  if (info.dtype != DType::string)
    return detail::model::format_npy_header(DType::uint8, info.shape, 1).has_value();
  const auto strings = document.read(index, DType::string, 1);
  if (!strings) return true;  // the fault is reported when its turn comes
  const auto writer = detail::model::NpyWriter::prepare(*strings, std::nullopt);
  if (!writer) return false;
  const std::size_t padding = writer->size() - writer->header_size() - strings->bytes().size();
  detail::model::Allowance trial = allowance;
  const detail::model::Charged charged{DType::string, info.shape};
  return trial.take_decoded(charged, padding) && trial.take_fill(charged, padding) &&
         allowance.take_decoded(charged, padding) && allowance.take_fill(charged, padding);
}

class Extraction {
 public:
  Extraction(const InputFile& input, const ExtractArguments& arguments)
      : input_(input), arguments_(arguments), folder_(arguments.folder) {}

  void add(const Document& document) {
    const std::vector<PlannedFile> files = plan(document);
    make_folder();
    if (!progress_) progress_.emplace("writing", input_.has_records() ? 0 : files.size());
    for (const PlannedFile& file : files) {
      progress_->advance();
      write(document, file);
    }
  }

  void close() { table_.flush(); }

  int finish() {
    close();
    if (written_ == 0 && faults_.count() != 0) return faults_.finish();
    make_folder();
    // One wait for the disk, in place of one for each file.
    const detail::model::File folder(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder.descriptor() >= 0 && syncfs(folder.descriptor()) != 0) {
      throw Exception(detail::model::in_context(folder_.native(),
                                                detail::model::system_error("write the files")));
    }
    print(input_.description() + ": wrote " + count_text(written_, "tensor") + " to " +
          escaped(folder_.native()) + '\n');
    flush_output();
    tell_skipped(skipped_);
    return faults_.finish();
  }

 private:
  // All that can be refused is refused here, before a file is written.
  std::vector<PlannedFile> plan(const Document& document) {
    detail::model::Allowance allowance = check_total_size(document);
    std::vector<PlannedFile> files;
    for (std::size_t index = 0; index < document.size(); ++index) {
      if (document.is_bad(index)) {
        faults_.report(document.read(index, DType::float32, 1).error());
      } else if (!document.has_values(index)) {
        ++skipped_;
      } else {
        files.push_back(plan_file(document, index, allowance));
        const fs::path path = folder_ / files.back().name;
        if (std::error_code ignored; !arguments_.force && exists(symlink_status(path, ignored))) {
          throw Failure(escaped(path.native()) + " exists; --force replaces it");
        }
      }
    }
    return files;
  }

  PlannedFile plan_file(const Document& document, std::size_t index,
                        detail::model::Allowance& allowance) {
    const std::string stem = stems_.next(title_of(document, index));
    if (!fits_npy(document, index, allowance)) {
      return {index, stem + ".pb", "as a TensorProto, since .npy cannot hold it within the limits"};
    }
    const DType dtype = document.converted_dtype(index);
    if (plain_dtype(dtype) == dtype) return {index, stem + ".npy", ""};
    return {index, stem + ".npy",
            std::string("as ")
                .append(to_string(plain_dtype(dtype)))
                .append(", since NumPy has no ")
                .append(to_string(dtype))};
  }

  // The name of a sparse tensor's values is the whole tensor's, and that of a feature is in each
  // record.
  std::string title_of(const Document& document, std::size_t index) const {
    const std::string path = document.path(index);
    if (!document.has_name(index) ||
        document.origin(index).part == detail::model::Part::component) {
      return path == "." ? input_.stem() : path;
    }
    return (input_.has_records() ? path.substr(0, path.find(']') + 1) : "") + document.name(index);
  }

  void make_folder() const {
    if (std::error_code problem; !create_directories(folder_, problem) && problem) {
      throw Failure(escaped(folder_.native()) + ": cannot make the folder: " + problem.message());
    }
  }

  void write(const Document& document, const PlannedFile& file) {
    const auto tensor = read_converted(document, file.index, document.converted_dtype(file.index));
    if (!tensor) return faults_.report(tensor.error());
    const fs::path path = folder_ / file.name;
    // Saving would follow a link out of the folder, or wait on a pipe.
    std::error_code ignored;
    const auto status = symlink_status(path, ignored);
    if (is_symlink(status) || is_other(status)) remove(path, ignored);

    EncodeOptions options{.dialect = document.output_dialect(file.index)};
    if (file.name.ends_with(".npy")) options.convert_to = plain_dtype(tensor->dtype());
    detail::model::save_tensor(path, *tensor, options, detail::model::Sync::by_caller).value();
    table_.add({escaped(file.name), escaped(document.path(file.index)), file.remark});
    ++written_;
  }

  const InputFile& input_;
  const ExtractArguments& arguments_;
  fs::path folder_;
  FileStems stems_;
  Faults faults_;
  Table table_;
  std::optional<Progress> progress_;
  std::size_t written_ = 0;
  std::size_t skipped_ = 0;
};

}  // namespace

int run_extract(const ReadArguments& reading, const ExtractArguments& arguments) {
  InputFile input(reading, InputFile::Wanted::everything, arguments.dtype);
  Extraction extraction(input, arguments);
  // Where a file may be in the way, every record's names have to be known first.
  std::error_code absent;
  if (!arguments.force && !fs::is_empty(arguments.folder, absent) && !absent) {
    extraction.add(*input.whole());
    return extraction.finish();
  }
  try {
    while (const DocumentPointer document = input.next()) extraction.add(*document);
  } catch (const Exception&) {
    extraction.close();
    throw;
  }
  return extraction.finish();
}

}  // namespace tensorwire::cli
