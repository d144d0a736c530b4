#include "message/find/walk.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "codec/infer/infer_tensor.h"
#include "codec/wire/map_entry.h"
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

  Walker(const Site* outer, Allowance& allowance, SiteList& found)
      : outer_(outer),
        allowance_(allowance),
        found_(found),
        records_(found.records_),
        outer_path_(outer == nullptr || outer->path == root_path ? "" : outer->path) {}

  /// `steps` are those of the PieceList, if the message is in one.
  Status visit(const TypePlan& type, const Pieces& pieces, const Step* at, int depth_left,
               std::span<const std::uint8_t> steps = {}) {
    if (type.tensor != nullptr) return add_site(type, pieces, steps, at, depth_left, 1);
    if (type.infer != nullptr) [[unlikely]] {
      const auto count = count_infer_tensors(pieces, *type.infer, depth_left);
      if (!count) return located(at, count.error());
      if (*count != 0) TW_TRY(add_site(type, pieces, steps, at, depth_left, *count));
      if (type.routes.empty()) return {};
    }
    if (type.sought != nullptr && type.sought->wants(pieces)) [[unlikely]] {
      TW_TRY(add_site(type, pieces, steps, at, depth_left, 1));
    }
    return visit_fields(type, pieces, at, depth_left);
  }

  Status visit(const TypePlan& type, const PieceList& list, const Step* at, int depth_left) {
    return visit(type, list.pieces(), at, depth_left, list.steps());
  }

  Status visit_fields(const TypePlan& type, const Pieces& pieces, const Step* at, int depth_left) {
    if (depth_left < 0) return located(at, too_deep(pieces.front().offset()));
    const std::size_t first_site = records_.size();
    const std::size_t first_put_off = put_off_.size();
    const std::size_t first_entry = maps_.size();
    std::size_t settle_at = first_entry + few_entries;
    const std::size_t first_counter = counters_.size();
    for (std::uint32_t i = 0; i < type.counters; ++i) counters_.push_back(0);
    std::optional<Reader> label;

    for (Reader in : pieces) {
      while (!in.empty()) {
        Field field;
        if (Status read = read_field(in, field, depth_left); !read) [[unlikely]] {
          return located(at, std::move(read).error());
        }
        const Route* const route = type.route(field.number);
        if (route == nullptr || route->wire_type != field.type) continue;
        if (route->labels && (!label || !type.labelled_by_output)) label = field.value;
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
    if (records_.size() == first_site || !label || label->empty()) return {};
    return apply_label(type, *label, first_site);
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
    if (outer_ == nullptr) return {};
    for (const Record& record : records_) {
      if (record.name.size == 0) TW_TRY(spend_text(outer_->name.size(), record));
    }
    return {};
  }

 private:
  using Record = SiteList::Record;

  static constexpr std::size_t few_entries = 64;

  struct PutOff {
    const Route* route;
    PieceList pieces{};
  };

  static std::uint32_t narrowed(std::size_t size) { return static_cast<std::uint32_t>(size); }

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
    OpenMaps::Entry entry{&route, {}, whole.first(0), false, route.target->has_values()};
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
    Allowance trial = allowance_;
    for (std::size_t i = first; i < maps_.size(); ++i) {
      const OpenMaps::Entry& entry = maps_[i];
      if (entry.route->target->tensor == nullptr) continue;
      const Step step{at, entry.route, 0, entry.key};
      Status taken = trial.take_tensor(entry.value.offset());
      if (!taken) return located(&step, std::move(taken).error());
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

  Status add_site(const TypePlan& type, const Pieces& pieces, std::span<const std::uint8_t> steps,
                  const Step* at, int depth_left, std::size_t tensors) {
    for (; tensors != 0; --tensors) {
      Status taken = allowance_.take_tensor(pieces.front().offset());
      if (!taken) return located(at, std::move(taken).error());
    }
    const SiteList::Path& path = add_path(at);
    const bool keyed =
        at != nullptr && at->route->key != nullptr && at->key.is_text(*at->route->key);
    const SiteList::Span name = keyed ? add_text(at->key.value) : SiteList::Span();
    records_.push_back({pieces.front(), &type, name, narrowed(found_.paths_.size() - 1),
                        narrowed(pieces.size()), narrowed(found_.piece_steps_.size()),
                        static_cast<std::int16_t>(depth_left)});
    found_.piece_steps_.insert(found_.piece_steps_.end(), steps.begin(), steps.end());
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

  // Gives a message's name to the sites inside it that have none yet.
  Status apply_label(const TypePlan& type, const Reader& label, std::size_t first_site) {
    SiteList::Span name;
    for (Record& record : std::span(records_).subspan(first_site)) {
      const DialectRules* const rules = record.type->tensor;
      if (record.name.size != 0 || record.type->infer != nullptr) continue;
      // Around an ONNX tensor, attributes and graphs have names too, but only a node's is its.
      if ((rules == nullptr || rules->name_field != 0) && !type.labelled_by_output) continue;
      if (name.size == 0) name = add_text(label);
      record.name = name;
      TW_TRY(spend_text(name.size, record));
    }
    return {};
  }

  SiteList::Span add_text(const Reader& text) {
    const SiteList::Span span{narrowed(found_.text_.size()), narrowed(text.size())};
    text.append_to(found_.text_);
    return span;
  }

  Status spend_text(std::size_t size, const Record& record) {
    return allowance_.take_text(size, record.first_piece.offset());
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
  Allowance& allowance_;
  SiteList& found_;
  std::vector<Record>& records_;
  std::string_view outer_path_;  // empty for the root

  // Stacks that all open messages share, so that a message allocates nothing.
  std::vector<PutOff> put_off_;
  OpenMaps maps_;
  std::vector<std::uint32_t> counters_;
};

Site SiteList::site(std::size_t i, const Site* outer, std::string& path) const {
  const Record& record = records_[i];
  const Path& own = paths_[record.path];
  const std::size_t start = path.size();
  path.resize(start + own.prefix.size + own.rest.size);
  for (Prefix left{record.path, own.prefix.size + own.rest.size}; left.size != 0;) {
    const Path& part = paths_[left.path];
    std::copy_n(text_.data() + part.rest.start, left.size - part.prefix.size,
                path.data() + start + part.prefix.size);
    left = part.prefix;
  }

  const Pieces pieces(&record.first_piece, record.piece_count,
                      piece_steps_.data() + record.piece_steps);
  return {record.type,
          {pieces, record.type->tensor, record.depth_left},
          path,
          record.name.size == 0 && outer != nullptr ? outer->name : text(record.name)};
}

Status walk_message(const Reader& message, const TypePlan& type, int depth_left,
                    Allowance& allowance, SiteList& found) {
  Walker walker(nullptr, allowance, found);
  TW_TRY(walker.visit(type, Pieces(&message, 1), nullptr, depth_left));
  return walker.finish();
}

Status walk_tensor(const Site& tensor, Allowance& allowance, SiteList& found) {
  Walker walker(&tensor, allowance, found);
  TW_TRY(walker.visit_fields(*tensor.type, tensor.wire.pieces, nullptr, tensor.wire.depth_left));
  return walker.finish();
}

}  // namespace tensorwire::detail::message
