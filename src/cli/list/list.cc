#include <string>
#include <vector>

#include "commands/commands.h"
#include "failure.h"
#include "input_file.h"
#include "list/feature_table.h"
#include "list/findings.h"
#include "print/output.h"
#include "print/progress.h"
#include "print/table.h"

namespace tensorwire::cli {
namespace {

std::string_view role_text(WeightRole role) {
  switch (role) {
    case WeightRole::weight: break;
    case WeightRole::copy: return "copy";
    case WeightRole::constant: return "constant";
    case WeightRole::bookkeeping: return "bookkeeping";
    case WeightRole::component: return "component";
  }
  return "weight";
}

std::string encoding_text(const TensorInfo& info) {
  return std::string(info.external ? "external" : to_string(info.encoding));
}

class Listing {
 public:
  Listing(const ListArguments& arguments, bool has_records)
      : arguments_(arguments),
        has_records_(has_records),
        shows_every_row_(arguments.all || arguments.json),
        features_(arguments) {}

  /// `file` names the event file, if there are several.
  void add(const Weights& weights, std::string file) {
    file_ = std::move(file);
    if (reads_values()) weights.check_limits().value();
    step_ = has_records_ ? step_of(weights) : std::nullopt;
    ++records_;
    if (rows_ == 0 && !arguments_.json) choose_columns(weights);
    // A message or a lone tensor in which nothing is good is simply refused, so its bad rows wait
    // for a good one. But an index is worth listing even if the files of its values are missing.
    std::vector<WeightEntry> waiting;
    Progress progress("reading", weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      WeightEntry entry = weights.entry(i);
      const bool is_read = reads_values() && entry.has_values;
      if (is_read) {
        if (!has_records_) progress.advance();
        if (auto read = weights.read_entry(i, reused_); !read)
          entry.fault = std::move(read).error();
      }
      if (entry.fault) faults_.report(*entry.fault);
      const bool says_little = (weights.is_message() && (reads_values() || !entry.info.external)) ||
                               entry.path == whole_file || !entry.is_described;
      if (entry.fault && says_little && rows_ + hidden_ == 0 && !has_records_) {
        waiting.push_back(std::move(entry));
        continue;
      }
      for (const WeightEntry& bad : std::exchange(waiting, {})) add_row(bad, nullptr);
      add_row(entry, is_read && !entry.fault ? &reused_ : nullptr);
    }
  }

  /// Ends what has been begun, so that it is whole even if the file is not.
  void close(const std::vector<FeatureSpec>& specs = {}) {
    if (arguments_.json && rows_ != 0) print("\n]\n");
    table_.flush();
    features_.print(specs);
  }

  int finish(const std::string& description) {
    if (rows_ == 0 && faults_.count() != 0) return faults_.finish();
    if (arguments_.json) {
      if (rows_ == 0) print("[]\n");
    } else {
      print(description + ": " + count_text(rows_, "tensor") + ", " + size_text(total_size_) +
            (faults_.count() == 0 ? "" : "; " + std::to_string(faults_.count()) + " bad") +
            (hidden_ == 0 ? "" : "; --all shows " + std::to_string(hidden_) + " more") + '\n');
    }
    return faults_.finish();
  }

 private:
  bool reads_values() const { return arguments_.checksum || arguments_.stats; }

  bool is_shown(const WeightEntry& entry) const {
    return shows_every_row_ || has_records_ || entry.role == WeightRole::weight || entry.fault;
  }

  // A column that would say nothing is left out.
  void choose_columns(const Weights& weights) {
    has_paths_ = has_records_;
    has_steps_ = step_.has_value();
    for (std::size_t i = 0; i < weights.size() && !has_records_; ++i) {
      const WeightEntry entry = weights.entry(i);
      if (!is_shown(entry)) continue;
      has_paths_ = has_paths_ || title_of(entry) != entry.path;
      has_roles_ = has_roles_ || (arguments_.all && entry.role != WeightRole::weight);
    }
  }

  void add_row(const WeightEntry& entry, const Tensor* values) {
    if (!is_shown(entry)) {
      ++hidden_;
      return;
    }
    if (has_records_ && !shows_every_row_) {
      features_.add(entry, records_, values, step_);
    } else {
      Findings findings(arguments_);
      if (values != nullptr) findings.add(*values);
      if (arguments_.json) {
        print((rows_ == 0 ? "[\n  " : ",\n  ") + json_row(entry, findings));
      } else {
        if (rows_ == 0) table_.add(heading());
        table_.add(table_row(entry, findings));
      }
    }
    ++rows_;
    total_size_ = sum_of_sizes(total_size_, entry.info.decoded_size);
  }

  std::string json_row(const WeightEntry& entry, const Findings& findings) const {
    const TensorInfo& info = entry.info;
    const auto if_known = [&](const std::string& text) {
      return entry.is_described ? text : "null";
    };
    JsonObject row;
    row.add("path", json_string(entry.path));
    row.add("name", json_string(entry.name));
    row.add("dtype", if_known(json_string(to_string(info.dtype))));
    row.add("shape", if_known(to_string(info.shape)));
    row.add("encoding", if_known(json_string(encoding_text(info))));
    row.add("size", std::to_string(info.decoded_size));
    row.add("wire_size", std::to_string(info.wire_size));
    if (entry.role != WeightRole::weight) row.add("role", json_string(role_text(entry.role)));
    if (step_) row.add("step", *step_);
    if (!file_.empty()) row.add("file", json_string(file_));
    findings.append_members(row);
    if (entry.fault) row.add("error", json_string(message_of(*entry.fault)));
    return row.text();
  }

  std::vector<std::string> heading() const {
    std::vector<std::string> cells{"name", "dtype", "shape", "encoding", "size"};
    if (has_steps_) cells.emplace_back("step");
    Findings(arguments_).append_headings(cells);
    if (has_roles_) cells.emplace_back("role");
    if (has_paths_) cells.emplace_back("path");
    return cells;
  }

  std::vector<std::string> table_row(const WeightEntry& entry, const Findings& findings) const {
    const TensorInfo& info = entry.info;
    const bool has_size = entry.has_values || (entry.fault && entry.is_described);
    std::vector<std::string> cells{
        escaped(title_of(entry)), std::string(entry.is_described ? to_string(info.dtype) : "?"),
        entry.is_described ? to_string(info.shape) : "?", entry.fault ? "BAD" : encoding_text(info),
        has_size ? size_text(info.decoded_size) : "-"};
    if (has_steps_) cells.push_back(step_.value_or("-"));
    findings.append_cells(cells, info.dtype);
    if (has_roles_) cells.emplace_back(role_text(entry.role));
    if (has_paths_) cells.push_back(escaped(file_.empty() ? entry.path : file_ + ':' + entry.path));
    return cells;
  }

  const ListArguments& arguments_;
  bool has_records_;
  bool shows_every_row_;
  bool has_paths_ = false;
  bool has_roles_ = false;
  bool has_steps_ = false;
  std::optional<std::string> step_;  // of the record that is being added
  std::string file_;
  Faults faults_;
  Table table_;
  FeatureTable features_;
  Tensor reused_;
  std::size_t records_ = 0;
  std::size_t rows_ = 0;
  std::size_t hidden_ = 0;
  std::size_t total_size_ = 0;
};

}  // namespace

int run_list(const ReadArguments& reading, const ListArguments& arguments) {
  InputFile input(reading);
  Listing listing(arguments, input.has_records());
  try {
    while (const auto weights = input.next()) listing.add(*weights, input.event_file());
  } catch (const Exception&) {
    listing.close();
    throw;
  }
  listing.close(arguments.all || arguments.json ? std::vector<FeatureSpec>()
                                                : input.feature_specs());
  return listing.finish(input.description());
}

}  // namespace tensorwire::cli
