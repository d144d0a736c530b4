#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "print/output.h"
#include "tensorwire/statistics.h"

namespace tensorwire::cli {

/// What --checksum and --stats learn from the values of one tensor, or of several in turn.
class Findings {
 public:
  explicit Findings(const ListArguments& wanted) : wanted_(&wanted) {}

  void add(const TensorView& tensor);

  /// Each appends the columns that were asked for.
  void append_headings(std::vector<std::string>& cells) const;
  void append_cells(std::vector<std::string>& cells, DType dtype) const;
  void append_members(JsonObject& row) const;

 private:
  std::string checksum_text() const;
  std::vector<std::string> summary_cells(DType dtype) const;

  const ListArguments* wanted_;
  std::optional<std::uint32_t> checksum_;
  std::optional<Summary> summary_;
  std::size_t finite_count_ = 0;
};

}  // namespace tensorwire::cli
