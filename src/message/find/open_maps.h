#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "message/find/schema.h"
#include "message/map_key.h"

namespace tensorwire::detail::message {

/// The map entries of the messages that a walk has open, innermost last. An entry waits here until
/// its message ends, because a later one of its key would replace it.
class OpenMaps {
 public:
  struct Entry {
    const Route* route;
    MapKey key;
    Reader value;  // or the whole entry, if the value is in pieces
    bool in_pieces;
    bool matters;  // else it holds no tensor, and can only replace an entry that does
  };

  std::size_t size() const { return entries_.size(); }
  const Entry& operator[](std::size_t i) const { return entries_[i]; }
  void add(const Entry& entry) { entries_.push_back(entry); }
  void truncate(std::size_t size) { entries_.resize(size); }

  /// Of the entries from `first` on, keeps those that matter and have not been replaced.
  void settle(std::size_t first);

 private:
  bool has_few_distinct_keys(std::size_t first) const;
  void mark_replaced(std::size_t first);

  std::vector<Entry> entries_;
  std::vector<std::pair<std::size_t, std::size_t>> hashes_;  // of each key, and its entry's place
};

}  // namespace tensorwire::detail::message
