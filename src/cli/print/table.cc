#include "print/table.h"

#include <algorithm>

#include "print/output.h"

namespace tensorwire::cli {

void Table::add(std::vector<std::string> row) {
  // A longer cell pushes its own row out, instead of widening every row.
  constexpr std::size_t widest_column = 72;
  constexpr std::size_t most_held = std::size_t{4} << 20;
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t i = 0; i < row.size(); ++i) {
    widths_[i] = std::max(widths_[i], std::min(width_of(row[i]), widest_column));
    held_ += sizeof(std::string) + row[i].size();
  }
  rows_.push_back(std::move(row));
  if (held_ > most_held) flush();
}

void Table::flush() {
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(2 + widths_[i] - std::min(widths_[i], width_of(row[i])), ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print(line += '\n');
  }
  rows_.clear();
  held_ = 0;
}

std::size_t width_of(std::string_view text) {
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

}  // namespace tensorwire::cli
