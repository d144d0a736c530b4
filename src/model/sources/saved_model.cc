#include <system_error>

#include "formats/open_source.h"
#include "formats/signatures.h"
#include "model/sources/sources.h"

namespace tensorwire::detail::model {

std::string variables_are_in(const std::filesystem::path& prefix) {
  return "note: these are the graph's constants; its variables are in the checkpoint " +
         printable(prefix.native());
}

Result<bool> add_variables(Document& document, const std::filesystem::path& model) {
  const std::filesystem::path folder = model.parent_path() / "variables";
  const std::filesystem::path index = folder / "variables.index";
  std::error_code problem;
  if (!is_regular_file(index, problem) || file_size(index, problem) == 0) {
    // A model without variables has no such folder, or an empty one.
    if (is_empty(folder, problem) || problem) return false;
    const char* const fault = "variables/variables.index is missing or empty";
    document.weights_fault = fail(ErrorCode::io, 0, fault);
    document.notes.push_back(variables_are_in(folder / "variables") + ", but " + fault);
    return false;
  }

  const std::size_t first = document.size();
  const Status added = [&]() -> Status {
    auto file = File::open_for_reading(index);
    TW_TRY(file);
    const auto content = open_source(std::move(*file), document.options());
    TW_TRY(content);
    const auto ends = FileEnds::of(**content);
    TW_TRY(ends);
    if (const auto foreign = foreign_text(ends->first))
      return fail(ErrorCode::unsupported, 0, "it is ", *foreign);
    return add_checkpoint(document, **content, index, Part::constant);
  }();
  if (!added && added.error().code == ErrorCode::limit_exceeded) return added.error();
  if (!added) {
    // It stands for the variables as one bad tensor, so that the graph's constants can still be
    // had.
    TW_TRY(document.add({"variables/variables.index", "", {}}, added.error(), {}));
    return true;
  }
  for (std::size_t i = first; i < document.size(); ++i) {
    if (document.origin(i).part == Part::weight) return true;
  }
  // With no variable to name, the object graph is not needed.
  document.weights_fault.reset();
  return false;
}

}  // namespace tensorwire::detail::model
