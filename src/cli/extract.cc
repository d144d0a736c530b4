#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "commands.h"
#include "document.h"
#include "escape.h"
#include "failure.h"
#include "file_names.h"
#include "numbers.h"
#include "output.h"
#include "tensorwire/file.h"

namespace tensorwire::cli {
namespace {

struct Extraction {
  const Entry* entry;
  std::filesystem::path file;
  std::string remark{};
};

std::vector<Extraction> plan_files(const Document& document, const std::filesystem::path& folder) {
  std::vector<Extraction> plan;
  FileStems stems;
  for (const Entry& entry : document.entries()) {
    if (!entry.has_values()) continue;
    const std::string name = !entry.name.empty() ? entry.name
                             : entry.path != "." ? entry.path
                                                 : document.file().stem().native();
    plan.push_back({&entry, folder / (stems.next(name) + ".npy")});
  }
  return plan;
}

void refuse_to_replace(const std::filesystem::path& file) {
  if (std::error_code ignored; exists(symlink_status(file, ignored))) {
    throw Failure(printable(file.native()) + " exists; --force replaces it");
  }
}

Result<void> save_in_folder(const std::filesystem::path& file, const Tensor& tensor,
                            const EncodeOptions& options, bool force) {
  if (!force) refuse_to_replace(file);
  // save would follow a link out of the folder, or wait on a pipe.
  std::error_code ignored;
  const auto status = symlink_status(file, ignored);
  if (is_symlink(status) || is_other(status)) remove(file, ignored);
  return save(file, tensor, options);
}

void extract_one(const Document& document, Extraction& extraction, bool force) {
  const Tensor tensor = document.decode(*extraction.entry);
  const DType dtype = plain_dtype(tensor.dtype());
  const auto saved = save_in_folder(extraction.file, tensor, {.convert_to = dtype}, force);
  if (saved) {
    if (dtype != tensor.dtype()) {
      extraction.remark.append("as ").append(to_string(dtype)).append(", since NumPy has no ");
      extraction.remark.append(to_string(tensor.dtype()));
    }
    return;
  }
  const ErrorCode code = saved.error().code;
  if (code == ErrorCode::io || code == ErrorCode::out_of_memory) require(saved);
  // NumPy cannot hold it, as with a string that ends in NUL.
  extraction.file.replace_extension(".pb");
  extraction.remark = "as a TensorProto, since .npy cannot hold it";
  require(save_in_folder(extraction.file, tensor, {.dialect = document.dialect()}, force));
}

}  // namespace

void run_extract(const ReadArguments& input, const ExtractArguments& arguments) {
  const Document document(input);
  document.check_total_size();
  std::vector<Extraction> plan = plan_files(document, arguments.folder);
  if (!arguments.force) {
    for (const Extraction& extraction : plan) refuse_to_replace(extraction.file);
  }
  if (std::error_code problem;
      !std::filesystem::create_directories(arguments.folder, problem) && problem) {
    throw Failure(printable(arguments.folder) + ": cannot make the folder: " + problem.message());
  }

  std::vector<std::vector<std::string>> rows;
  {
    Progress progress("writing", plan.size());
    for (Extraction& extraction : plan) {
      progress.advance();
      extract_one(document, extraction, arguments.force);
      rows.push_back({printable(extraction.file.filename().native()),
                      printable(extraction.entry->path), extraction.remark});
    }
  }
  print_table(rows);
  print(document.kind() + ": wrote " + count_text(plan.size(), "tensor") + " to " +
        printable(arguments.folder) + '\n');
  flush_output();
  if (const std::size_t skipped = document.entries().size() - plan.size(); skipped != 0) {
    tell("note: skipped " + count_text(skipped, "variant, resource or map tensor") +
         ", with no plain values");
  }
  document.mention_checkpoint();
}

}  // namespace tensorwire::cli
