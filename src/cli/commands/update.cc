#include <sys/stat.h>

#include "commands/commands.h"
#include "failure.h"
#include "input_file.h"
#include "print/progress.h"

namespace tensorwire::cli {
namespace {

NamedTensors changed_weights(const ReadArguments& reading, const std::string& output) {
  InputFile input(reading);
  const Weights source = input.whole();
  // The library is given only the tensors, so it cannot know to keep the files that they came from.
  source.check_output(output).value();
  if (const auto replaced = open_weights(output)) {
    for (const auto& file : replaced->files()) source.check_output(file).value();
  }
  // For the same reason, the umask has to keep the output no more readable than those files.
  const auto allowed = static_cast<mode_t>(with_search_bits(source.permissions()));
  umask(umask(0777) | (~allowed & 077));

  NamedTensors changed = map_weights(source).value();
  if (changed.empty()) input.refuse("it holds no weights");
  if (const SharedTensor* const nameless = changed.find(whole_file)) {
    const SharedTensor tensor = *nameless;
    changed.erase(whole_file);
    changed.set(input.stem(), tensor);
  }
  return changed;
}

}  // namespace

int run_update(const ReadArguments& reading, const UpdateArguments& arguments) {
  if (arguments.model == "-" || arguments.output == "-") {
    refuse_usage("update takes its model and its output by name, since each may be several files");
  }
  const NamedTensors changed =
      reading.file.empty() ? NamedTensors() : changed_weights(reading, arguments.output);
  Progress progress("writing");
  update_weights(arguments.model, arguments.output, changed,
                 {.store_as = arguments.conversion.dtype,
                  .convert = arguments.convert,
                  .out_of_range = arguments.conversion.out_of_range,
                  .on_progress = progress.listener()})
      .value();
  return success_status;
}

}  // namespace tensorwire::cli
