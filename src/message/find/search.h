#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "codec/elements/cast.h"
#include "codec/tensor_proto/decode/plan.h"
#include "message/find/walk.h"
#include "message/path.h"

namespace tensorwire::detail::message {

/// Every tensor of one message, nested ones included. It keeps alive what their sites point to.
class Search {
 public:
  Search(const Reader& message, const Limits& limits)
      : message_(message), depth_(depth_allowed(limits)), allowance_(message.size(), limits) {}

  /// Calls `visit(site)` for each tensor in wire order. It returns a Result<bool>: whether to go on
  /// to the tensors nested in that one. Its errors are given the site's path.
  template <class Visit>
  Status run(const TypePlan& type, Visit visit) {
    TW_TRY(walk_message(message_, type, depth_, allowance_, lists_.emplace_back()));
    return visit_last_list(visit, nullptr);
  }

  /// As run, for a visitor that keeps nothing of a site and needs no order. It mostly holds only a
  /// few sites at a time.
  template <class Visit>
  Status run_forgetting(const TypePlan& type, Visit visit) {
    TW_TRY(walk_message(message_, type, depth_, allowance_, lists_.emplace_back(), [&] {
      Status visited = visit_last_list(visit, nullptr);
      lists_.resize(1);
      return visited;
    }));
    return visit_last_list(visit, nullptr);
  }

  /// How many tensors are not nested in others; known from the first visit on.
  std::size_t outermost_count() const { return lists_.front().size(); }

 private:
  template <class Visit>
  Status visit_last_list(Visit& visit, const Site* outer) {
    const SiteList& sites = lists_.back();
    if (sites.size() == 0) {
      lists_.pop_back();
      return {};
    }
    const std::size_t outer_size =
        outer == nullptr || outer->path == root_path ? 0 : outer->path.size();
    for (std::size_t i = 0; i < sites.size(); ++i) {
      path_.resize(outer_size);
      const Site site = sites.site(i, outer, path_);
      Result<bool> descend = visit(site);
      if (!descend) return at_path(site.path, std::move(descend).error());
      if (!*descend) continue;
      TW_TRY(walk_tensor(site, allowance_, lists_.emplace_back()));
      TW_TRY(visit_last_list(visit, &site));
    }
    return {};
  }

  Reader message_;
  int depth_;
  WalkAllowance allowance_;
  std::deque<SiteList> lists_;
  std::string path_;  // of the site that is being visited
};

inline bool is_opaque(const Plan& plan) { return traits(plan.wire_dtype).family == Family::opaque; }

/// The tensor's own name if it has one, else its site's.
inline std::string name_of(const Site& site, const Scan& scan) {
  const std::uint32_t field = site.wire.rules->name_field;
  const bool has_own = scan.has(field) && !scan.runs[field].first.empty();
  return has_own ? scan.runs[field].first.to_string() : std::string(site.name);
}

}  // namespace tensorwire::detail::message
