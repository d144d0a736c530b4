#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "codec/tensor_proto/encode/value_writer.h"
#include "message/edit/path_index.h"
#include "tensorwire/tensor_set.h"

namespace tensorwire::detail::message {

/// Hashes of the names that tell one stub from another of the same dtype and shape.
struct StubIdentity {
  std::size_t name;
  std::size_t context;
};

inline StubIdentity identify(std::string_view name, std::size_t context) {
  return {std::hash<std::string_view>()(name), context};
}

/// A TensorSet's entries, in slots. Erasing one leaves a gap, and the gaps are closed once they
/// outnumber the entries.
class SetState {
 public:
  struct Details {
    std::size_t context = 0;  // as it was parsed, like the form
    std::size_t name_start = 0;
    std::uint32_t name_size = 0;
    std::int16_t depth = 0;
    Form form = Form::raw;
    bool was_parsed : 1 = false;
    bool is_as_parsed : 1 = false;      // until set() comes here
    bool in_external_file : 1 = false;  // and the file has the very values that were parsed
    bool erased : 1 = false;
  };

  std::size_t size() const { return size_; }
  std::size_t slot_count() const { return entries_.size(); }
  TensorSet::Entry& entry(std::size_t slot) { return entries_[slot]; }
  const TensorSet::Entry& entry(std::size_t slot) const { return entries_[slot]; }
  Details& details(std::size_t slot) { return details_[slot]; }
  const Details& details(std::size_t slot) const { return details_[slot]; }

  std::string_view name(std::size_t slot) const {
    return std::string_view(names_).substr(details_[slot].name_start, details_[slot].name_size);
  }

  std::optional<std::size_t> slot_of(std::string_view path) const;

  /// Of several, the least nested, then the first.
  std::optional<std::size_t> slot_named(std::string_view wanted) const;

  /// The entries with no gaps between them.
  std::span<const TensorSet::Entry> in_order() const;

  /// Of every parsed tensor, even if erased since.
  std::vector<StubIdentity> parsed_identities() const;

  void reserve(std::size_t count);

  /// For a path that no slot has ever had. Call settle() after the last one.
  void add(TensorSet::Entry&& entry, std::string_view name, Details about);
  void settle() { index_.settle(); }

  void set(std::string_view path, SharedTensor tensor);
  void erase(std::size_t slot);
  void clear() noexcept;

  std::shared_ptr<Memory> slab;

 private:
  using NameKey = std::tuple<std::string, int, std::size_t>;  // name, depth and slot

  /// What const calls work out on demand, perhaps on several threads. A copy starts without it.
  struct Caches {
    Caches() = default;
    Caches(const Caches& /*other*/) {}
    Caches& operator=(const Caches&) = delete;

    std::mutex mutex;
    std::optional<std::set<NameKey, std::less<>>> by_name;
    std::vector<TensorSet::Entry> without_gaps;  // copies, so that what find() gave stays valid
  };

  std::optional<std::size_t> any_slot_of(std::string_view path) const;
  NameKey name_key(std::size_t slot) const {
    return {std::string(name(slot)), details_[slot].depth, slot};
  }
  void append(TensorSet::Entry&& entry, std::string_view name, Details about);
  void close_gaps();

  std::vector<TensorSet::Entry> entries_;
  std::vector<Details> details_;
  std::string names_;
  PathIndex index_;                      // of each path's last slot
  std::vector<StubIdentity> forgotten_;  // of the parsed tensors whose slots are gone
  std::size_t size_ = 0;
  std::size_t first_ = 0;  // all slots before this are gaps, and all from end_ on
  std::size_t end_ = 0;
  mutable Caches caches_;
};

struct SetAccess {
  static const SetState* state(const TensorSet& set) { return set.state_.get(); }

  static SetState& mutable_state(TensorSet& set) {
    if (!set.state_) set.state_ = std::make_unique<SetState>();
    return *set.state_;
  }
};

}  // namespace tensorwire::detail::message
