#include <zlib.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/faults.h"
#include "cli/input_file.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "cli/print/statistics.h"
#include "cli/print/table.h"

namespace tensorwire::cli {
namespace {

// Over the elements as memory holds them; for a string, its length in 8 bytes and then its bytes.
std::string checksum_of(const Tensor& tensor) {
  uLong crc = 0;
  const auto add = [&](const void* data, std::size_t size) {
    if (size != 0) crc = crc32_z(crc, static_cast<const Bytef*>(data), size);
  };
  if (tensor.dtype() == DType::string) {
    for (const std::string_view text : tensor.strings().value()) {
      const std::uint64_t length = text.size();
      add(&length, sizeof length);
      add(text.data(), text.size());
    }
  } else {
    add(tensor.bytes().data(), tensor.bytes().size());
  }
  char digits[16];
  std::snprintf(digits, sizeof digits, "%08x", static_cast<unsigned>(crc));
  return digits;
}

// What reading a tensor has shown.
struct Findings {
  std::optional<Error> fault;
  std::optional<std::string> checksum;
  std::optional<Summary> summary;
};

class Listing {
 public:
  Listing(const ListArguments& arguments, bool has_records)
      : arguments_(arguments), has_records_(has_records) {}

  void add(const Document& document) {
    if (reads_values()) check_total_size(document);
    for (std::size_t i = 0; i < document.size(); ++i)
      has_names_ = has_names_ || document.has_name(i);
    // Rows wait for a good one: a file of nothing but bad tensors is simply refused.
    std::size_t printed = 0;
    Progress progress("reading", has_records_ ? 0 : document.size());
    for (std::size_t i = 0; i < document.size(); ++i) {
      if (reads_values() && !has_records_) progress.advance();
      const Findings findings = examine(document, i);
      if (findings.fault) faults_.report(*findings.fault);
      if (findings.fault && printed == 0 && !has_records_) continue;
      for (; printed < i; ++printed) add_row(document, printed, examine(document, printed));
      add_row(document, printed++, findings);
    }
  }

  /// Ends what has been begun, so that it is whole even if the file is not.
  void close() {
    if (arguments_.json && rows_ != 0) print("\n]\n");
    table_.flush();
  }

  int finish(const std::string& description) {
    close();
    if (rows_ == 0 && faults_.count() != 0) return faults_.finish();
    if (arguments_.json) {
      if (rows_ == 0) print("[]\n");
    } else {
      print(description + ": " + count_text(rows_, "tensor") + ", " + size_text(total_size_) +
            (faults_.count() == 0 ? "" : "; " + std::to_string(faults_.count()) + " bad") + '\n');
    }
    return faults_.finish();
  }

 private:
  bool reads_values() const { return arguments_.checksum || arguments_.stats; }

  Findings examine(const Document& document, std::size_t index) {
    Findings findings;
    if (!document.is_bad(index) && !(reads_values() && document.has_values(index))) return findings;
    const auto read =
        document.read(index, document.info(index).dtype, detail::destination_of(reused_), 1);
    if (!read) {
      findings.fault = read.error();
      return findings;
    }
    if (arguments_.checksum) findings.checksum = checksum_of(reused_);
    if (arguments_.stats && reused_.dtype() != DType::string) {
      findings.summary = summarise(reused_, Infinities::left_out);
    }
    return findings;
  }

  void add_row(const Document& document, std::size_t index, const Findings& findings) {
    if (arguments_.json) {
      print((rows_ == 0 ? "[\n  " : ",\n  ") + json_row(document, index, findings));
    } else {
      if (rows_ == 0) table_.add(heading());
      table_.add(table_row(document, index, findings));
    }
    ++rows_;
    total_size_ = detail::model::saturating_add(total_size_, document.info(index).decoded_size);
  }

  static std::string encoding_text(const TensorInfo& info) {
    return std::string(info.external ? "external" : to_string(info.encoding));
  }

  // Of min, max, mean, NaNs and infinities. JSON has every digit, and no true or false for a bool.
  std::vector<std::string> summary_cells(const Findings& findings, DType dtype) const {
    std::vector<std::string> cells(5, arguments_.json ? "null" : "-");
    if (!findings.summary) return cells;
    if (arguments_.json) dtype = DType::float64;
    if (const auto& range = findings.summary->range) {
      cells[0] = bound_text(range->min, dtype);
      cells[1] = bound_text(range->max, dtype);
      cells[2] = arguments_.json ? bound_text(range->mean, dtype) : mean_text(range->mean);
    }
    cells[3] = std::to_string(findings.summary->nans);
    cells[4] = std::to_string(findings.summary->infinities);
    return cells;
  }

  std::string json_row(const Document& document, std::size_t index,
                       const Findings& findings) const {
    const TensorInfo& info = document.info(index);
    const auto if_known = [&](const std::string& text) {
      return document.is_bad(index) ? "null" : text;
    };
    JsonObject row;
    row.add("path", json_string(document.path(index)));
    row.add("name", json_string(document.name(index)));
    row.add("dtype", if_known(json_string(to_string(info.dtype))));
    row.add("shape", if_known(to_string(info.shape)));
    row.add("encoding", if_known(json_string(encoding_text(info))));
    row.add("size", std::to_string(info.decoded_size));
    row.add("wire_size", std::to_string(info.wire_size));
    if (arguments_.checksum)
      row.add("crc32", findings.checksum ? json_string(*findings.checksum) : "null");
    if (arguments_.stats) {
      const std::vector<std::string> cells = summary_cells(findings, info.dtype);
      for (std::size_t i = 0; i < cells.size(); ++i) row.add(summary_keys[i], cells[i]);
    }
    if (findings.fault) row.add("error", json_string(message_of(*findings.fault)));
    return row.text();
  }

  std::vector<std::string> heading() const {
    std::vector<std::string> cells{"path", "dtype", "shape", "encoding", "size"};
    if (arguments_.checksum) cells.emplace_back("crc32");
    if (arguments_.stats)
      cells.insert(cells.end(), std::begin(summary_keys), std::end(summary_keys));
    if (has_names_) cells.emplace_back("name");
    return cells;
  }

  std::vector<std::string> table_row(const Document& document, std::size_t index,
                                     const Findings& findings) const {
    const TensorInfo& info = document.info(index);
    const bool is_known = !document.is_bad(index);
    std::vector<std::string> cells{
        escaped(document.path(index)), std::string(is_known ? to_string(info.dtype) : "?"),
        is_known ? to_string(info.shape) : "?", findings.fault ? "BAD" : encoding_text(info),
        document.has_values(index) ? size_text(info.decoded_size) : "-"};
    if (arguments_.checksum) cells.push_back(findings.checksum.value_or("-"));
    if (arguments_.stats) {
      for (std::string& cell : summary_cells(findings, info.dtype))
        cells.push_back(std::move(cell));
    }
    cells.push_back(escaped(document.name(index)));
    return cells;
  }

  static constexpr const char* summary_keys[] = {"min", "max", "mean", "nan", "inf"};

  const ListArguments& arguments_;
  bool has_records_;
  bool has_names_ = false;
  Faults faults_;
  Table table_;
  Tensor reused_;
  std::size_t rows_ = 0;
  std::size_t total_size_ = 0;
};

}  // namespace

int run_list(const ReadArguments& reading, const ListArguments& arguments) {
  InputFile input(reading);
  Listing listing(arguments, input.has_records());
  try {
    while (const DocumentPointer document = input.next()) listing.add(*document);
  } catch (const Exception&) {
    listing.close();
    throw;
  }
  return listing.finish(input.description());
}

}  // namespace tensorwire::cli
