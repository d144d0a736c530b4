#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec/tensor_proto/encode/value_writer.h"
#include "core/name_index.h"
#include "tensorwire/types/tensor_set.h"

namespace tensorwire::detail::message {

/// What a TensorSet holds. A slot is a place in its list of entries. Erasing an entry leaves a gap
/// in its slot, and the gaps are closed once they outnumber the entries.
class SetState {
 public:
  static constexpr std::uint32_t not_parsed = UINT32_MAX;

  /// What parse knew of a tensor. It is kept even if the tensor is replaced or erased.
  struct Origin {
    const std::byte* elements;
    DType wire_dtype;
    Form form;
  };

  /// How an entry got its tensor.
  enum class Source : std::uint8_t {
    parse,
    identity,  // the caller named the tensor to replace, wherever its stub is now
    path,      // the caller gave a path, which may mean the tensor parsed there or the place itself
    erased,
  };

  struct Details {
    std::size_t name_start = 0;
    std::uint32_t name_size = 0;
    std::uint32_t number = not_parsed;  // its index in `origins`, which its stub's mark holds
    std::int16_t depth = 0;
    Source source = Source::parse;
  };

  std::size_t size() const { return size_; }
  std::size_t slot_count() const { return entries_.size(); }
  TensorSet::Entry& entry(std::size_t slot) { return entries_[slot]; }
  const TensorSet::Entry& entry(std::size_t slot) const { return entries_[slot]; }
  const Details& details(std::size_t slot) const { return details_[slot]; }
  bool is_gap(std::size_t slot) const { return details_[slot].source == Source::erased; }

  std::string_view name(std::size_t slot) const {
    return std::string_view(names_).substr(details_[slot].name_start, details_[slot].name_size);
  }

  std::optional<std::size_t> slot_of(std::string_view path) const { return find(path_key, path); }

  /// Of several, the least nested, then the first.
  std::optional<std::size_t> slot_named(std::string_view name) const {
    return name.empty() ? std::nullopt : find(name_key, name);
  }

  /// The slot of the tensor that was parsed with this number, unless it has been erased.
  std::optional<std::size_t> slot_numbered(std::uint32_t number) const;

  /// The entries with no gaps between them.
  std::span<const TensorSet::Entry> in_order() const;

  void reserve(std::size_t count);

  /// No entry may have this path. Parsed tensors must be added before all others, by number.
  void add(TensorSet::Entry&& entry, std::string_view name, Details details);

  void set(std::string_view path, SharedTensor tensor, Source source);
  void erase(std::size_t slot);
  void clear() noexcept;

  std::shared_ptr<Memory> block;  // of the parsed tensors, kept for the next parse_into
  std::uint64_t parse_id = 0;     // which the marks of their stubs hold
  std::vector<Origin> origins;

 private:
  enum Key : std::uint8_t { path_key, name_key };
  /// An index for each depth, so that a search for the least nested can stop at its first match.
  using Index = std::map<int, NameIndex>;

  /// What const calls work out on demand, perhaps on several threads. A copy starts without it.
  struct Caches {
    Caches() = default;
    Caches(const Caches& /*other*/) {}
    Caches& operator=(const Caches&) = delete;

    std::mutex mutex;
    Index indexes[2];                            // by Key; empty until a search needs one
    std::vector<TensorSet::Entry> without_gaps;  // copies, so that what find() gave stays valid
  };

  std::string_view text(Key key, std::size_t slot) const {
    return key == path_key ? entries_[slot].path : name(slot);
  }
  NameIndex& add_to(Index& index, Key key, std::size_t slot) const;
  std::optional<std::size_t> find(Key key, std::string_view wanted) const;
  void close_gaps();

  std::vector<TensorSet::Entry> entries_;
  std::vector<Details> details_;
  std::string names_;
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
