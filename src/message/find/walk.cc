#include "message/find/walk.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>

#include "codec/wire/map_entry.h"
#include "core/memory.h"
#include "message/find/open_maps.h"
#include "message/find/probe.h"
#include "message/map_key.h"
#include "message/path.h"

namespace tensorwire::detail::message {

/// Reads a message as protobuf would, but only the fields that lead to tensors. A message arrives
/// as pieces, because a singular field given twice merges; so such fields are put off until all of
/// their message has been seen, when it is also known which member of each oneof won. Map entries
/// wait likewise, so nothing is visited that protobuf would drop.
class Walker {
 public:
  /// One field on the way from the outermost message, which itself is a null pointer.
  struct Step {
    const Step* parent;
    const Route* route;
    std::uint32_t index;
    MapKey key;
    mutable SiteList::Prefix path{};  // once a site has been found below
  };

  Walker(const Site* outer, WalkAllowance& allowance, SiteList& found)
      : outer_(outer),
        allowance_(allowance),
        found_(found),
        records_(found.records_),
        outer_path_(outer == nullptr || outer->path == root_path ? "" : outer->path) {}

  Status visit(const TypePlan& type, const Pieces& pieces, const Step* at, int depth_left) {
    if (type.tensor != nullptr) return add_site(type, pieces, at, depth_left);
    return visit_fields(type, pieces, at, depth_left);
  }

  Status visit(const TypePlan& type, const PieceList& list, const Step* at, int depth_left) {
    TW_TRY(visit(type, list.pieces(), at, depth_left));
    if (type.tensor == nullptr) return {};
    found_.piece_steps_.insert(found_.piece_steps_.end(), list.steps().begin(), list.steps().end());
    return {};
  }

  Status visit_fields(const TypePlan& type, const Pieces& pieces, const Step* at, int depth_left) {
    if (depth_left < 0) return located(at, too_deep(pieces.front().offset()));
    const std::size_t first_site = records_.size();
    const std::size_t first_put_off = put_off_.size();
    const std::size_t first_entry = maps_.size();
    std::size_t settle_at = first_entry + few_entries;
    const std::size_t first_counter = counters_.size();
    for (std::uint32_t i = 0; i < type.counters; ++i) counters_.push_back(0);
    Occurrence label{};

    for (Reader in : pieces) {
      while (!in.empty()) {
        Field field;
        if (Status read = read_field(in, field, depth_left); !read) [[unlikely]] {
          return located(at, std::move(read).error());
        }
        const Route* const route = type.route(field.number);
        if (route == nullptr || route->wire_type != field.type) continue;
        if (route->labels && (label.route == nullptr || !type.labelled_by_output)) {
          label = {route, field.value};
        }
        switch (route->kind) {
          case Route::Kind::label: break;
          case Route::Kind::rival:
            if (put_off_.size() != first_put_off && takes_value(*route->field, field.varint)) {
              clear_rivals_of(*route, first_put_off);
            }
            break;
          case Route::Kind::singular: put_off(*route, field.value, first_put_off); break;
          case Route::Kind::repeated: {
            const Step step{at, route, counters_[first_counter + route->counter]++, {}};
            const Reader element = field.value;
            if (is_free_of_tensors(*route->target, element, depth_left - 1)) break;
            TW_TRY(visit(*route->target, Pieces(&element, 1), &step, depth_left - 1));
            if (drain) TW_TRY(drain_after(step));
            break;
          }
          case Route::Kind::map:
            TW_TRY(add_entry(*route, field.value, first_entry, at, depth_left - 1));
            if (maps_.size() < settle_at) break;
            TW_TRY(settle_entries(first_entry, at));
            settle_at = 2 * maps_.size() - first_entry + few_entries;
            break;
        }
      }
    }

    counters_.resize(first_counter);
    if (maps_.size() != first_entry) TW_TRY(visit_entries(first_entry, at, depth_left - 1));
    if (put_off_.size() != first_put_off) TW_TRY(visit_put_off(first_put_off, at, depth_left));
    if (records_.size() == first_site || label.route == nullptr) return {};
    return apply_label(type, label, first_site, depth_left);
  }

  Status finish() {
    // Paths are numbered as they were found, which keeps equal offsets in that order.
    const auto place_of = [](const Record& record) {
      return std::pair(record.first_piece.offset(), record.path);
    };
    if (!std::ranges::is_sorted(records_, {}, place_of)) std::ranges::sort(records_, {}, place_of);
    if (std::max(found_.text_.size(), found_.piece_steps_.size()) > UINT32_MAX) {
      return fail(ErrorCode::limit_exceeded, 0, "noting where the tensors are takes over 4 GiB");
    }
    if (outer_ == nullptr || records_.empty()) return {};
    const std::size_t name_hash = std::hash<std::string_view>()(outer_->name);
    for (Record& record : records_) {
      record.context = mix(record.context, outer_->context);
      if (record.name.size != 0) record.context = mix(record.context, name_hash);
      if (record.name.size == 0) TW_TRY(spend_text(outer_->name.size(), record));
    }
    return {};
  }

  std::function<Status()> drain;

 private:
  using Record = SiteList::Record;

  static constexpr std::size_t few_entries = 64;

  struct Occurrence {
    const Route* route;
    Reader value;
  };

  struct PutOff {
    const Route* route;
    PieceList pieces{};
  };

  static std::size_t mix(std::size_t hash, std::size_t more) {
    return hash * 1099511628211U + more;
  }

  static std::uint32_t narrowed(std::size_t size) { return static_cast<std::uint32_t>(size); }

  // Sites are complete unless an open message may yet name them.
  Status drain_after(const Step& last) {
    constexpr std::size_t worth_draining = 64;
    if (records_.size() < worth_draining) return {};
    for (const Step* step = &last; step != nullptr; step = step->parent) {
      if (step->route->beside_label) return {};
    }
    TW_TRY(finish());
    TW_TRY(drain());
    found_.clear();
    hashed_ = {};
    for (const Step* step = &last; step != nullptr; step = step->parent) step->path = {};
    return {};
  }

  // Setting a member of a oneof clears the one before.
  void clear_rivals_of(const Route& route, std::size_t first) {
    for (std::size_t i = first; i < put_off_.size(); ++i) {
      if (put_off_[i].route->oneof != route.oneof || put_off_[i].route == &route) continue;
      put_off_.erase(put_off_.begin() + static_cast<std::ptrdiff_t>(i));
      return;
    }
  }

  void put_off(const Route& route, const Reader& piece, std::size_t first) {
    if (route.oneof >= 0) clear_rivals_of(route, first);
    std::size_t i = first;
    while (i < put_off_.size() && put_off_[i].route != &route) ++i;
    if (i == put_off_.size()) put_off_.push_back({&route});
    put_off_[i].pieces.add(piece);
  }

  Status visit_put_off(std::size_t first, const Step* at, int depth_left) {
    for (std::size_t i = first; i < put_off_.size(); ++i) {
      const PutOff field = std::move(put_off_[i]);  // the visit may move the stack
      const Step step{at, field.route, 0, {}};
      TW_TRY(visit(*field.route->target, field.pieces, &step, depth_left - 1));
    }
    put_off_.resize(first);
    return {};
  }

  Status add_entry(const Route& route, const Reader& whole, std::size_t first, const Step* at,
                   int depth_left) {
    OpenMaps::Entry entry{&route, {}, whole.first(0), false, route.target->tensor != nullptr};
    std::size_t values = 0;
    Status read = for_each_field(whole, depth_left, [&](const Field& field) {
      if (field.is(map_key_field, route.key_wire_type)) entry.key.value = field.value;
      if (field.is(map_value_field, WireType::bytes))
        entry.value = ++values == 1 ? field.value : whole;
      return Status();
    });
    if (!read) [[unlikely]] {
      return located(at, std::move(read).error());
    }
    entry.in_pieces = values > 1;
    entry.matters =
        entry.matters || entry.in_pieces ||
        (values == 1 && !is_free_of_tensors(*route.target, entry.value, depth_left - 1));
    if (entry.matters || maps_.size() != first) maps_.add(entry);
    return {};
  }

  // Drops replaced entries long before their message ends, and refuses too many as soon.
  Status settle_entries(std::size_t first, const Step* at) {
    maps_.settle(first);
    for (std::size_t i = first, tensors = 0; i < maps_.size(); ++i) {
      const OpenMaps::Entry& entry = maps_[i];
      if (entry.route->target->tensor == nullptr || tensors++ < allowance_.tensors) continue;
      const Step step{at, entry.route, 0, entry.key};
      return located(&step, too_many_tensors(entry.value.offset()));
    }
    return {};
  }

  Status visit_entries(std::size_t first, const Step* at, int depth_left) {
    maps_.settle(first);
    for (std::size_t i = first; i < maps_.size(); ++i) {
      const OpenMaps::Entry entry = maps_[i];  // the visit may move the stack
      const Step step{at, entry.route, 0, entry.key};
      if (!entry.in_pieces) [[likely]] {
        TW_TRY(visit(*entry.route->target, Pieces(&entry.value, 1), &step, depth_left - 1));
        if (drain) TW_TRY(drain_after(step));
        continue;
      }
      PieceList list;
      TW_TRY(for_each_field(entry.value, depth_left, [&](const Field& field) {
        if (field.is(map_value_field, WireType::bytes)) list.add(field.value);
        return Status();
      }));
      TW_TRY(visit(*entry.route->target, list, &step, depth_left - 1));
    }
    maps_.truncate(first);
    return {};
  }

  Status add_site(const TypePlan& type, const Pieces& pieces, const Step* at, int depth_left) {
    if (allowance_.tensors-- == 0) return located(at, too_many_tensors(pieces.front().offset()));
    const SiteList::Path& path = add_path(at);
    const bool keyed =
        at != nullptr && at->route->key != nullptr && at->key.is_text(*at->route->key);
    const SiteList::Span name = keyed ? add_text(at->key.value) : SiteList::Span();
    records_.push_back({pieces.front(), &type, 0, name, narrowed(found_.paths_.size() - 1),
                        narrowed(pieces.size()), narrowed(found_.piece_steps_.size()),
                        static_cast<std::int16_t>(depth_left)});
    return spend_text(outer_path_.size() + path.prefix.size + path.rest.size + name.size,
                      records_.back());
  }

  // Spells only the steps that no earlier path has.
  const SiteList::Path& add_path(const Step* at) {
    const Step* shared = at;
    while (shared != nullptr && shared->path.size == 0) shared = shared->parent;
    SiteList::Path& path = found_.paths_.emplace_back();
    if (shared != nullptr) path.prefix = shared->path;
    path.rest.start = narrowed(found_.text_.size());
    if (at == nullptr) found_.text_ += root_path;
    spell_steps(at, shared, path);
    path.rest.size = narrowed(found_.text_.size()) - path.rest.start;
    return path;
  }

  void spell_steps(const Step* at, const Step* shared, const SiteList::Path& path) {
    if (at == shared) return;
    spell_steps(at->parent, shared, path);
    append_step(found_.text_, *at);
    at->path = {narrowed(found_.paths_.size() - 1),
                path.prefix.size + narrowed(found_.text_.size()) - path.rest.start};
  }

  Status apply_label(const TypePlan& type, Occurrence label, std::size_t first_site,
                     int depth_left) {
    const bool is_text = label.route->field->message_type() == nullptr;
    if (!is_text) {
      // A signature that is malformed is for protobuf to refuse.
      const Reader signature = std::exchange(label.value, Reader{});
      static_cast<void>(for_each_field(signature, depth_left - 1, [&](const Field& field) {
        if (field.is(1, WireType::bytes)) label.value = field.value;
        return Status();
      }));
    }
    if (label.value.empty()) return {};
    const SiteList::Span name = add_text(label.value);
    for (std::size_t i = first_site; i < records_.size(); ++i) {
      // Around an ONNX tensor, attributes and graphs have names too, but those are not its.
      const bool names_it =
          is_text && (type.labelled_by_output || records_[i].type->tensor->name_field == 0);
      TW_TRY(name_or_note(records_[i], name, names_it));
    }
    return {};
  }

  // Gives a site the name, or, if it has one or may not have this, works it into its context.
  Status name_or_note(Record& record, SiteList::Span name, bool may_name) {
    if (may_name && record.name.size == 0) {
      record.name = name;
      return spend_text(name.size, record);
    }
    if (name.start != hashed_.start || name.size != hashed_.size) {
      hashed_ = name;
      hash_ = std::hash<std::string_view>()(found_.text(name));
    }
    record.context = mix(record.context, hash_);
    return {};
  }

  SiteList::Span add_text(const Reader& text) {
    const SiteList::Span span{narrowed(found_.text_.size()), narrowed(text.size())};
    text.append_to(found_.text_);
    return span;
  }

  Status spend_text(std::size_t size, const Record& record) {
    if (size > allowance_.text) {
      return fail(ErrorCode::limit_exceeded, record.first_piece.offset(),
                  "the paths and names of the tensors repeat more text than ",
                  Option::max_fill_bytes, " allows");
    }
    allowance_.text -= size;
    return {};
  }

  void append_step(std::string& path, const Step& step) const {
    if (step.parent != nullptr || !outer_path_.empty()) path += '.';
    path += step.route->name;
    if (step.route->kind == Route::Kind::map) step.key.append_to(path, *step.route->key);
    if (step.route->kind == Route::Kind::repeated) {
      std::array<char, 12> digits{'['};
      char* const end = std::to_chars(digits.data() + 1, &digits.back(), step.index).ptr;
      *end = ']';
      path.append(digits.data(), static_cast<std::size_t>(end + 1 - digits.data()));
    }
  }

  [[gnu::cold]] Error located(const Step* at, Error error) const {
    std::vector<const Step*> steps;
    for (; at != nullptr; at = at->parent) steps.push_back(at);
    std::string path(outer_path_);
    for (; !steps.empty(); steps.pop_back()) append_step(path, *steps.back());
    return path.empty() ? std::move(error) : in_context(path, std::move(error));
  }

  const Site* outer_;
  WalkAllowance& allowance_;
  SiteList& found_;
  std::vector<Record>& records_;
  std::string_view outer_path_;  // empty for the root

  // Stacks that all open messages share, so that a message allocates nothing.
  std::vector<PutOff> put_off_;
  OpenMaps maps_;
  std::vector<std::uint32_t> counters_;

  SiteList::Span hashed_;  // the last label, which may be long and shared by many sites
  std::size_t hash_ = 0;
};

// Honest paths are a few times the size of their tensors at most. The rest counts as fill.
WalkAllowance::WalkAllowance(std::size_t input_size, const Limits& limits)
    : tensors(limits.max_tensors),
      text(saturating_add(16 * input_size, std::max<std::size_t>(limits.max_fill_bytes, 1 << 20))) {
}

Status walk_message(const Reader& message, const TypePlan& type, int depth_left,
                    WalkAllowance& allowance, SiteList& found, std::function<Status()> drain) {
  Walker walker(nullptr, allowance, found);
  walker.drain = std::move(drain);
  TW_TRY(walker.visit(type, Pieces(&message, 1), nullptr, depth_left));
  return walker.finish();
}

Status walk_tensor(const Site& tensor, WalkAllowance& allowance, SiteList& found) {
  Walker walker(&tensor, allowance, found);
  TW_TRY(walker.visit_fields(*tensor.type, tensor.wire.pieces, nullptr, tensor.wire.depth_left));
  return walker.finish();
}

}  // namespace tensorwire::detail::message
