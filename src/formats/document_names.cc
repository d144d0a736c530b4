#include <fnmatch.h>

#include <algorithm>
#include <climits>

#include "core/near_names.h"
#include "formats/document.h"

// Finding a document's entries by name, giving them keys, and choosing among them by pattern.
namespace tensorwire::detail::formats {

// A path is full of brackets, so a pattern also matches the text that it spells.
bool matches_any(const std::string& pattern, std::initializer_list<std::string> names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return !name.empty() && (name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0);
  });
}

void Document::build_indices() const {
  std::call_once(lookups_->indexed, [this] {
    for (NameIndex* index : {&lookups_->paths, &lookups_->names, &lookups_->aliases})
      index->clear();
    for (std::size_t i = 0; i < size(); ++i) {
      lookups_->paths.add(path(i), i);
      if (!names_.is_empty(i)) lookups_->names.add(name(i), i);
    }
    for (const auto& [i, alias] : aliases_) lookups_->aliases.add(alias, i);
    for (NameIndex* index : {&lookups_->paths, &lookups_->names, &lookups_->aliases})
      index->settle();
  });
}

std::optional<std::size_t> Document::find_path(std::string_view path) const {
  build_indices();
  std::optional<std::size_t> found;
  lookups_->paths.find(path, [&](std::size_t index) {
    if (paths_.equals(index, path)) found = index;
    return found.has_value();
  });
  return found;
}

std::vector<std::size_t> Document::namesakes(std::string_view name) const {
  build_indices();
  std::vector<std::size_t> found;
  int best = INT_MAX;
  const auto consider = [&](std::size_t index, int by_alias) {
    const int rank =
        4 * static_cast<int>(items_[index].role) + (aliases_.contains(index) ? 2 - by_alias : 0);
    if (rank < best) found.clear();
    best = std::min(best, rank);
    if (rank == best) found.push_back(index);
  };
  lookups_->names.find(name, [&](std::size_t index) {
    if (names_.equals(index, name)) consider(index, 0);
    return false;
  });
  lookups_->aliases.find(name, [&](std::size_t index) {
    if (aliases_.at(index) == name) consider(index, 1);
    return false;
  });
  return found;
}

// A path wins over a name, as it does in a lookup. Each name is judged once, so that many entries
// of one name take no quadratic time.
Document::KeyKind Document::key_kind(std::size_t index) const {
  std::call_once(lookups_->keyed, [this] {
    std::vector<KeyKind> keys(size(), KeyKind::path);
    std::map<std::string, std::optional<std::size_t>> shared;
    const auto is_own = [&](std::size_t i, const std::string& text) {
      if (text.empty() || paths_.equals(i, text)) return false;
      if (const auto known = shared.find(text); known != shared.end()) return known->second == i;
      const std::vector<std::size_t> found =
          find_path(text) ? std::vector<std::size_t>() : namesakes(text);
      if (found.size() == 1 && found.front() == i) return true;
      shared.emplace(text, found.size() == 1 ? std::optional(found.front()) : std::nullopt);
      return false;
    };
    for (std::size_t i = 0; i < size(); ++i) {
      if (items_[i].role != WeightRole::weight) continue;
      keys[i] = is_own(i, name(i))    ? KeyKind::name
                : is_own(i, alias(i)) ? KeyKind::alias
                                      : KeyKind::path;
    }
    lookups_->keys = std::move(keys);
  });
  return lookups_->keys[index];
}

std::string Document::key(std::size_t index) const {
  const KeyKind kind_of_key = key_kind(index);
  return kind_of_key == KeyKind::name    ? name(index)
         : kind_of_key == KeyKind::alias ? alias(index)
                                         : path(index);
}

bool Document::patterns_keep(std::initializer_list<std::string> names) const {
  const auto matches = [&](const std::string& pattern) { return matches_any(pattern, names); };
  return (options_.include.empty() || std::ranges::any_of(options_.include, matches)) &&
         std::ranges::none_of(options_.exclude, matches);
}

std::optional<Error> Document::unmatched_pattern() const {
  for (const std::string& pattern : options_.include) {
    NearNames near(pattern);
    std::size_t i = 0;
    for (; i < size() && !matches_any(pattern, {name(i), alias(i), path(i)}); ++i)
      near.consider(name(i));
    if (i != size()) continue;
    return fail(ErrorCode::not_found, 0, "no tensor matches the pattern \"", printable(pattern),
                "\"", near.suggestion());
  }
  return std::nullopt;
}

void Document::apply_patterns() {
  if (options_.include.empty() && options_.exclude.empty()) return;
  std::vector<std::uint32_t> place_after(size());  // from 1; 0 for an entry that goes
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    if (patterns_keep({name(i), alias(i), path(i)})) place_after[i] = ++count;
  }
  if (count == size()) return;

  std::vector<KeyKind> keys(size());
  for (std::size_t i = 0; i < size(); ++i) keys[i] = key_kind(i);
  for (std::size_t i = 0; i < size(); ++i) {
    const std::uint32_t copy = items_[i].copy;
    if (copy == 0) continue;
    items_[i].copy = place_after[copy - 1];
    if (place_after[i] != 0) continue;
    // A copy whose weight is left out takes its place.
    items_[copy - 1].role = WeightRole::weight;
    keys[copy - 1] = keys[i];
  }

  Document kept(label_, options_);
  for (std::size_t i = 0; i < size(); ++i) {
    if (place_after[i] == 0) continue;
    if (aliases_.contains(i)) kept.set_alias(kept.size(), alias(i));
    kept.lookups_->keys.push_back(keys[i]);
    static_cast<void>(
        kept.add(path(i), name(i), std::move(items_[i])));  // there are no more than before
  }
  std::call_once(kept.lookups_->keyed, [] {});
  items_ = std::move(kept.items_);
  paths_ = std::move(kept.paths_);
  names_ = std::move(kept.names_);
  aliases_ = std::move(kept.aliases_);
  lookups_ = std::move(kept.lookups_);
  is_tensors_alone = false;
}

}  // namespace tensorwire::detail::formats
