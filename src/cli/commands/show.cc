#include <string>

#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/faults.h"
#include "cli/input_file.h"
#include "cli/print/output.h"
#include "cli/print/statistics.h"
#include "cli/print/value_layout.h"

namespace tensorwire::cli {
namespace {

class Showing {
 public:
  void add_all(const Document& document) {
    bool has_values = !document.text;
    for (std::size_t i = 0; i < document.size(); ++i) {
      has_values = has_values || document.has_values(i) || document.is_bad(i);
    }
    if (!has_values) {
      const auto text = document.text();
      if (!text) throw Exception(document.about_file(text.error()));
      return add_paragraph("# " + escaped(document.kind) + '\n' + *text);
    }
    check_total_size(document);
    for (std::size_t i = 0; i < document.size(); ++i) {
      if (document.has_values(i) || document.is_bad(i)) {
        add(document, i);
      } else {
        add_paragraph(heading_of(document, i) + "(no plain values)\n");
      }
    }
  }

  void add(const Document& document, std::size_t index) {
    const auto tensor = document.read(index, document.info(index).dtype, 1);
    if (!tensor) return faults_.report(tensor.error());
    add_paragraph(heading_of(document, index) + values_text(*tensor) + '\n' +
                  (tensor->shape().element_count() == 0 ? "" : statistics_text(*tensor) + '\n'));
  }

  bool is_empty() const { return is_first_ && faults_.count() == 0; }
  int finish() const { return faults_.finish(); }

 private:
  static std::string heading_of(const Document& document, std::size_t index) {
    const std::string path = document.path(index);
    const std::string name = document.name(index);
    std::string heading = path == "." ? "" : escaped(path) + "  ";
    if (!name.empty() && name != path) heading += escaped(name) + "  ";
    const TensorInfo& info = document.info(index);
    return heading.append(to_string(info.dtype)) + ' ' + to_string(info.shape) + '\n';
  }

  void add_paragraph(const std::string& text) {
    if (!std::exchange(is_first_, false)) print("\n");
    print(text);
  }

  Faults faults_;
  bool is_first_ = true;
};

}  // namespace

int run_show(const ReadArguments& reading, const std::optional<std::string>& tensor) {
  InputFile input(reading);
  Showing showing;
  if (tensor && (!input.has_records() || tensor->starts_with("record["))) {
    const Chosen chosen = input.choose(tensor);
    showing.add(*chosen.document, chosen.index);
    return showing.finish();
  }
  while (const DocumentPointer document = input.next()) {
    if (!tensor) {
      showing.add_all(*document);
    } else {
      for (const std::size_t index : document->namesakes(*tensor)) showing.add(*document, index);
    }
  }
  if (tensor && showing.is_empty()) input.refuse_unknown(*tensor);
  return showing.finish();
}

}  // namespace tensorwire::cli
