#include "tensorwire/kernels.h"

#include <cstdlib>
#include <string>

#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/print/output.h"

namespace tensorwire::cli {

int run_kernels() {
  std::string available = "available:";
  for (const std::string_view name : available_kernels()) available.append(" ").append(name);
  const std::string active(active_kernels());
  print(available + "\nin use: " + active + '\n');

  const char* const wanted = std::getenv("TENSORWIRE_KERNELS");
  if (wanted != nullptr && *wanted != '\0' && wanted != active) {
    flush_output();
    throw Failure("TENSORWIRE_KERNELS asks for " + detail::model::in_quotes(wanted) +
                  ", which is not available here, so " + active + " is used");
  }
  return success_status;
}

}  // namespace tensorwire::cli
