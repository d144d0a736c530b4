#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/tensor_proto/encode/value_writer.h"
#include "message/edit/path_index.h"
#include "tensorwire/tensor_set.h"

namespace tensorwire::detail {

/// Hashes of the names that tell one stub from another of the same dtype and shape.
struct Identity {
  std::size_t name;
  std::size_t context;
};

inline Identity identify(std::string_view name, std::size_t context) {
  return {std::hash<std::string_view>()(name), context};
}

/// How a tensor was when it was parsed.
struct Origin {
  Identity identity;
  Form form;
  bool in_external_file;  // and the file still has these very values
};

struct SetState {
  struct Details {
    std::string name;
    int depth;
    std::optional<Origin> origin;  // none once set() has been here
  };

  std::vector<TensorSet::Entry> entries;
  std::vector<Details> details;  // of each entry
  PathIndex index;
  std::vector<Identity> parsed;  // of every parsed tensor, even if erased since
  std::shared_ptr<Memory> slab;

  std::optional<std::size_t> index_of(std::string_view path) const;

  /// The path must be new. Settle the index after the last one.
  void add(TensorSet::Entry&& entry, Details&& about);

  void clear() noexcept;
};

struct SetAccess {
  static const SetState* state(const TensorSet& set) { return set.state_.get(); }

  static SetState& mutable_state(TensorSet& set) {
    if (!set.state_) set.state_ = std::make_unique<SetState>();
    return *set.state_;
  }
};

}  // namespace tensorwire::detail
