#include "message/find/walk.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <tuple>

#include "core/memory.h"
#include "message/find/probe.h"
#include "message/map_key.h"
#include "message/path.h"

namespace tensorwire::detail {

/// Reads a message as protobuf would, but only the fields that lead to tensors. A message arrives
/// as pieces, because a singular field given twice merges; so such fields are put off until all of
/// their message has been seen, when it is also known which member of each oneof won.
class Walker {
 public:
  using Pieces = std::span<const Reader>;

  /// One field on the way from the outermost message, which itself is a null pointer.
  struct Step {
    const Step* parent;
    const Route* route;
    std::uint32_t index;
    MapKey key;
  };

  Walker(const Site* outer, WalkAllowance& allowance, SiteList& found)
      : outer_(outer), allowance_(allowance), found_(found), records_(found.records_) {}

  Status visit(const TypePlan& type, Pieces pieces, const Step* at, int depth_left) {
    if (type.tensor != nullptr) return add_site(type, pieces, at, depth_left);
    return visit_fields(type, pieces, at, depth_left);
  }

  Status visit_fields(const TypePlan& type, Pieces pieces, const Step* at, int depth_left) {
    if (depth_left < 0) return located(at, too_deep(pieces.front().offset()));
    const std::size_t first_site = records_.size();
    const std::size_t first_put_off = put_off_.size();
    const std::size_t first_entry = entries_.size();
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
            if (put_off_.size() == first_put_off || !sets_oneof(*route, field.varint)) break;
            [[fallthrough]];
          case Route::Kind::singular: put_off_.push_back({route, field.value}); break;
          case Route::Kind::repeated: {
            const Step step{at, route, counters_[first_counter + route->counter]++, {}};
            const Reader element = field.value;
            if (is_free_of_tensors(*route->target, element, depth_left - 1)) break;
            TW_TRY(visit(*route->target, {&element, 1}, &step, depth_left - 1));
            break;
          }
          case Route::Kind::map:
            TW_TRY(visit_entry(*route, field.value, at, depth_left - 1));
            break;
        }
      }
    }

    counters_.resize(first_counter);
    if (records_.size() != first_site) drop_replaced_entries(first_entry);
    entries_.resize(first_entry);
    if (put_off_.size() != first_put_off)
      TW_TRY(visit_put_off(type, first_put_off, at, depth_left));
    if (records_.size() == first_site || label.route == nullptr) return {};
    return apply_label(type, label, first_site, depth_left);
  }

  Status finish() {
    std::erase_if(records_, [](const Record& record) { return record.replaced; });
    if (!std::ranges::is_sorted(records_, {}, &Record::offset)) {
      // Paths lie in the order they were found, which keeps equal offsets in that order too.
      std::ranges::sort(records_, {}, [](const Record& record) {
        return std::pair(record.offset, record.path.start);
      });
    }
    if (outer_ == nullptr || records_.empty()) return {};
    const SiteList::Span name = add_text(outer_->name);
    for (Record& record : records_) {
      record.context = mix(record.context, outer_->context);
      TW_TRY(name_or_note(record, name, true));
    }
    return {};
  }

 private:
  using Record = SiteList::Record;

  struct Occurrence {
    const Route* route;
    Reader value;
  };

  struct Entry {
    const Route* route;
    MapKey key;
    std::size_t first_site;
    std::size_t end_site;
  };

  static std::size_t mix(std::size_t hash, std::size_t more) {
    return hash * 1099511628211U + more;
  }

  static bool sets_oneof(const Route& route, std::uint64_t varint) {
    return !is_closed_enum(*route.field) ||
           route.field->enum_type()->FindValueByNumber(static_cast<int>(varint)) != nullptr;
  }

  Status visit_entry(const Route& route, Reader in, const Step* at, int depth_left) {
    if (depth_left < 0) return located(at, too_deep(in.offset()));
    Step step{at, &route, 0, {}};
    Reader value = in.first(0);  // a missing value is an empty message
    std::vector<Reader> merged;
    bool has_value = false;
    while (!in.empty()) {
      Field field;
      if (Status read = read_field(in, field, depth_left); !read) [[unlikely]] {
        return located(at, std::move(read).error());
      }
      if (field.is(1, route.key_wire_type)) step.key.value = field.value;
      if (!field.is(2, WireType::bytes)) continue;
      if (std::exchange(has_value, true)) [[unlikely]] {
        merged.push_back(value);
      }
      value = field.value;
    }
    if (!merged.empty()) merged.push_back(value);

    const std::size_t first_site = records_.size();
    const bool matters = has_value || route.target->tensor != nullptr;
    if (matters && (!merged.empty() || !is_free_of_tensors(*route.target, value, depth_left - 1))) {
      TW_TRY(visit(*route.target, merged.empty() ? Pieces(&value, 1) : Pieces(merged), &step,
                   depth_left - 1));
    }
    // An entry with no tensor matters only if it may replace one that has some.
    if (!records_.empty()) entries_.push_back({&route, step.key, first_site, records_.size()});
    return {};
  }

  // A node has a few attributes, and comparing their keys in place costs less than sorting copies.
  bool has_few_distinct_keys(std::size_t first_entry) const {
    std::array<std::string_view, 4> keys;
    const std::size_t count = entries_.size() - first_entry;
    if (count > keys.size()) return false;
    for (std::size_t i = 0; i < count; ++i) {
      const Entry& entry = entries_[first_entry + i];
      const auto key = entry.key.whole_text(*entry.route->key);
      if (!key || std::find(keys.data(), keys.data() + i, *key) != keys.data() + i) return false;
      keys[i] = *key;
    }
    return true;
  }

  void drop_replaced_entries(std::size_t first_entry) {
    if (entries_.size() - first_entry < 2 || has_few_distinct_keys(first_entry)) return;
    keys_.clear();
    for (std::size_t i = first_entry; i < entries_.size(); ++i) {
      const Route& route = *entries_[i].route;
      keys_.emplace_back(route.number, entries_[i].key.to_string(*route.key), i);
    }
    std::ranges::sort(keys_);
    for (std::size_t i = 0; i + 1 < keys_.size(); ++i) {
      const auto& [number, key, place] = keys_[i];
      if (number != std::get<0>(keys_[i + 1]) || key != std::get<1>(keys_[i + 1])) continue;
      const Entry& entry = entries_[place];
      for (std::size_t site = entry.first_site; site < entry.end_site; ++site) {
        records_[site].replaced = true;
      }
    }
  }

  Status visit_put_off(const TypePlan& type, std::size_t first, const Step* at, int depth_left) {
    if (put_off_.size() == first + 1) [[likely]] {
      const Occurrence only = put_off_.back();
      put_off_.pop_back();
      const Step step{at, only.route, 0, {}};
      return visit(*only.route->target, {&only.value, 1}, &step, depth_left - 1);
    }

    const std::vector<Occurrence> kept = take_surviving(type, first);
    std::vector<Reader> pieces;
    for (std::size_t i = 0; i < kept.size(); ++i) {
      pieces.push_back(kept[i].value);
      if (i + 1 < kept.size() && kept[i + 1].route == kept[i].route) continue;
      const Step step{at, kept[i].route, 0, {}};
      TW_TRY(visit(*step.route->target, pieces, &step, depth_left - 1));
      pieces.clear();
    }
    return {};
  }

  // Setting a member of a oneof clears the one before, so only its last unbroken run survives.
  // The survivors come grouped by field.
  std::vector<Occurrence> take_surviving(const TypePlan& type, std::size_t first) {
    struct Oneof {
      const Route* winner = nullptr;
      bool broken = false;
    };
    std::vector<Oneof> oneofs(type.oneofs);
    std::vector<Occurrence> kept;
    for (; put_off_.size() > first; put_off_.pop_back()) {
      const Route* const route = put_off_.back().route;
      if (route->oneof >= 0) {
        Oneof& oneof = oneofs[static_cast<std::size_t>(route->oneof)];
        if (oneof.winner == nullptr) oneof.winner = route;
        oneof.broken = oneof.broken || oneof.winner != route;
        if (oneof.broken) continue;
      }
      if (route->kind == Route::Kind::singular) kept.push_back(put_off_.back());
    }
    std::ranges::sort(kept, {}, [](const Occurrence& occurrence) {
      return std::pair(occurrence.route->number, occurrence.value.offset());
    });
    return kept;
  }

  Status add_site(const TypePlan& type, Pieces pieces, const Step* at, int depth_left) {
    const auto offset = static_cast<std::uint32_t>(pieces.front().offset());
    if (allowance_.tensors-- == 0) return located(at, too_many_tensors(offset));
    std::string& text = found_.text_;
    SiteList::Span path{text.size()};
    append_path(text, at);
    path.size = text.size() - path.start;

    const bool keyed =
        at != nullptr && at->route->key != nullptr && at->key.is_text(*at->route->key);
    const SiteList::Span name = keyed ? add_text(at->key.value.to_string()) : SiteList::Span();
    records_.push_back({&type,
                        {found_.pieces_.size(), pieces.size()},
                        path,
                        name,
                        0,
                        offset,
                        static_cast<std::int16_t>(depth_left),
                        false});
    found_.pieces_.insert(found_.pieces_.end(), pieces.begin(), pieces.end());
    return spend_text(path.size + name.size, offset);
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
    std::string& text = found_.text_;
    const SiteList::Span name{text.size(), label.value.size()};
    label.value.append_to(text);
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
      return spend_text(name.size, record.offset);
    }
    if (name.start != hashed_.start || name.size != hashed_.size) {
      hashed_ = name;
      hash_ = std::hash<std::string_view>()(found_.text(name));
    }
    record.context = mix(record.context, hash_);
    return {};
  }

  SiteList::Span add_text(std::string_view text) {
    found_.text_ += text;
    return {found_.text_.size() - text.size(), text.size()};
  }

  Status spend_text(std::size_t size, std::size_t offset) {
    if (size > allowance_.text) {
      return fail(ErrorCode::limit_exceeded, offset,
                  "the paths and names of the tensors repeat more text than "
                  "Limits::max_fill_bytes allows");
    }
    allowance_.text -= size;
    return {};
  }

  void append_path(std::string& path, const Step* at) const {
    const bool nested = outer_ != nullptr && outer_->path != root_path;
    if (at == nullptr) {
      path += nested ? outer_->path : root_path;
      return;
    }
    if (at->parent != nullptr || nested) {
      append_path(path, at->parent);
      path += '.';
    }
    path += at->route->name;
    if (at->route->kind == Route::Kind::map) at->key.append_to(path, *at->route->key);
    if (at->route->kind == Route::Kind::repeated) {
      std::array<char, 12> digits{'['};
      char* const end = std::to_chars(digits.data() + 1, &digits.back(), at->index).ptr;
      *end = ']';
      path.append(digits.data(), static_cast<std::size_t>(end + 1 - digits.data()));
    }
  }

  [[gnu::cold]] Error located(const Step* at, Error error) const {
    std::string path;
    append_path(path, at);
    return at_path(path, std::move(error));
  }

  const Site* outer_;
  WalkAllowance& allowance_;
  SiteList& found_;
  std::vector<Record>& records_;

  // Stacks that all open messages share, so that a message allocates nothing.
  std::vector<Occurrence> put_off_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> counters_;

  std::vector<std::tuple<std::uint32_t, std::string, std::size_t>> keys_;
  SiteList::Span hashed_;  // the last label, which may be long and shared by many sites
  std::size_t hash_ = 0;
};

Site SiteList::operator[](std::size_t i) const {
  const Record& record = records_[i];
  const std::span pieces(pieces_.data() + record.pieces.start, record.pieces.size);
  return {record.type,
          {pieces, record.type->tensor, record.depth_left},
          text(record.path),
          text(record.name),
          record.context};
}

// Honest paths are a few times the size of their tensors at most. The rest counts as fill.
WalkAllowance::WalkAllowance(std::size_t input_size, const Limits& limits)
    : tensors(limits.max_tensors),
      text(saturating_add(16 * input_size, std::max<std::size_t>(limits.max_fill_bytes, 1 << 20))) {
}

Status walk_message(const Reader& message, const TypePlan& type, int depth_left,
                    WalkAllowance& allowance, SiteList& found) {
  Walker walker(nullptr, allowance, found);
  TW_TRY(walker.visit(type, {&message, 1}, nullptr, depth_left));
  return walker.finish();
}

Status walk_tensor(const Site& tensor, WalkAllowance& allowance, SiteList& found) {
  Walker walker(&tensor, allowance, found);
  TW_TRY(walker.visit_fields(*tensor.type, tensor.wire.pieces, nullptr, tensor.wire.depth_left));
  return walker.finish();
}

}  // namespace tensorwire::detail
