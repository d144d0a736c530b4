#include "tensorwire/kernels.h"

#include <cstdlib>
#include <string>

#include "commands.h"
#include "escape.h"
#include "failure.h"
#include "output.h"

namespace tensorwire::cli {

void run_kernels() {
  std::string available = "available:";
  for (const std::string_view name : available_kernels()) available.append(" ").append(name);
  const std::string active(active_kernels());
  print(available + "\nin use: " + active + '\n');

  const char* const wanted = std::getenv("TENSORWIRE_KERNELS");
  if (wanted != nullptr && *wanted != '\0' && wanted != active) {
    flush_output();
    throw Failure("TENSORWIRE_KERNELS asks for " + in_quotes(wanted) +
                  ", which is not available here, so " + active + " is used");
  }
}

}  // namespace tensorwire::cli
