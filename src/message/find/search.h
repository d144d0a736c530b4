#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>

#include "codec/elements/cast.h"
#include "codec/tensor_proto/decode/plan.h"
#include "message/find/walk.h"
#include "message/path.h"

namespace tensorwire::detail::message {

/// Every tensor of one message, nested ones included. It keeps alive what their sites point to.
class Search {
 public:
  /// It borrows the limits.
  Search(const Reader& message, const Limits& limits)
      : message_(message), depth_(depth_allowed(limits)), allowance_(limits, message.size()) {}

  /// Calls `visit(site)` for each TensorProto in wire order. It returns a Result<bool>: whether to
  /// go on to the tensors nested in that one. `visit_other(site)`, which returns a Status, is
  /// called in the same order for each KServe message that has tensors, and for each wanted message
  /// of a sought type. Errors get the site's path.
  template <class Visit, class VisitOther>
  Status run(const TypePlan& type, Visit visit, VisitOther visit_other) {
    TW_TRY(walk_message(message_, type, depth_, allowance_, lists_.emplace_back()));
    const auto visit_either = [&](const Site& site) -> Result<bool> {
      if (site.wire.rules != nullptr) return visit(site);
      TW_TRY(visit_other(site));
      return false;
    };
    return visit_last_list(visit_either, nullptr);
  }

  /// Passes over KServe messages.
  template <class Visit>
  Status run(const TypePlan& type, Visit visit) {
    return run(type, std::ref(visit), [](const Site&) { return Status(); });
  }

  Allowance& allowance() { return allowance_; }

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
      if (!descend) return at_path(site.path, site.name, std::move(descend).error());
      if (!*descend) continue;
      TW_TRY(walk_tensor(site, allowance_, lists_.emplace_back()));
      TW_TRY(visit_last_list(visit, &site));
    }
    return {};
  }

  Reader message_;
  int depth_;
  Allowance allowance_;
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
