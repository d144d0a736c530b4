#include <algorithm>
#include <string>

#include "commands.h"
#include "document.h"
#include "escape.h"
#include "output.h"
#include "statistics.h"
#include "value_layout.h"

namespace tensorwire::cli {
namespace {

std::string heading_of(const Entry& entry) {
  std::string heading = entry.path == "." ? "" : printable(entry.path) + "  ";
  if (!entry.name.empty()) heading += printable(entry.name) + "  ";
  return heading.append(to_string(entry.info.dtype)) + ' ' + to_string(entry.info.shape) + '\n';
}

void show_values(const Document& document, const Entry& entry) {
  const Tensor tensor = document.decode(entry);
  print(heading_of(entry) + values_text(tensor) + '\n');
  if (tensor.shape().element_count() != 0) print(statistics_text(tensor) + '\n');
}

}  // namespace

void run_show(const ReadArguments& input, const std::optional<std::string>& tensor) {
  const Document document(input);
  const std::vector<Entry>& entries = document.entries();
  if (tensor) return show_values(document, document.find(*tensor));
  if (std::ranges::none_of(entries, &Entry::has_values)) {
    return print("# " + document.kind() + '\n' + document.message_text());
  }
  document.check_total_size();
  for (const Entry& entry : entries) {
    if (&entry != entries.data()) print("\n");
    if (entry.has_values()) {
      show_values(document, entry);
    } else {
      print(heading_of(entry) + "(no plain values)\n");
    }
  }
}

}  // namespace tensorwire::cli
