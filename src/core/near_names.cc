#include "core/near_names.h"

#include <algorithm>
#include <numeric>

#include "core/status.h"
#include "core/text.h"

namespace tensorwire::detail::core {
namespace {

constexpr std::size_t most_edits = 3;
constexpr std::size_t most_suggested = 5;

// The insertions, deletions and changes of a character that turn one into the other, or some number
// above most_edits.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr std::size_t longest_compared = 200;
  if (a.size() > b.size()) std::swap(a, b);
  if (b.size() - a.size() > most_edits || b.size() > longest_compared) return SIZE_MAX;
  std::vector<std::size_t> row(a.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : b) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t changed = diagonal + (a[i - 1] == letter ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
    if (std::ranges::min(row) > most_edits) break;
  }
  return row.back();
}

}  // namespace

NearNames::NearNames(std::string_view wanted) : wanted_(lower_case(wanted)) {}

void NearNames::consider(std::string_view name) {
  if (name.empty() || wanted_.empty()) return;
  const std::string lower = lower_case(name);
  std::size_t distance = edit_distance(lower, wanted_);
  if (distance > std::min(most_edits, (wanted_.size() + 1) / 3)) {
    // A scope too many or too few, as in sequential/dense/kernel.
    const bool nested = lower.find(wanted_) != std::string::npos ||
                        (lower.size() > most_edits && wanted_.find(lower) != std::string::npos);
    if (!nested) return;
    distance = 1;
  }
  const std::pair candidate(distance, std::string(name));
  if (std::ranges::find(best_, candidate) != best_.end()) return;
  best_.insert(std::ranges::upper_bound(best_, distance, {}, [](auto& item) { return item.first; }),
               candidate);
  if (best_.size() > most_suggested) best_.pop_back();
}

std::string NearNames::suggestion() const {
  std::vector<std::string> names;
  for (const auto& [distance, name] : best_) names.push_back(printable(name));
  return names.empty() ? "" : "; these are close:" + listed(names);
}

}  // namespace tensorwire::detail::core
