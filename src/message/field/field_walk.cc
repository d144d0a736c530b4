#include "message/field/field_walk.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "codec/wire/map_entry.h"
#include "codec/wire/writer.h"
#include "core/tensor_access.h"
#include "core/text.h"
#include "message/map_key.h"
#include "message/path.h"
#include "message/wire_numbers.h"

namespace tensorwire::detail::message {
namespace {

// As the wire would hold it.
std::uint64_t default_bits(const FieldPath& path) {
  const FieldDescriptor& field = *path.leaf().field;
  const auto of_signed = [&](std::int64_t value) {
    return path.is_zigzag() ? to_zigzag(value) : static_cast<std::uint64_t>(value);
  };
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_FLOAT:
      return std::bit_cast<std::uint32_t>(field.default_value_float());
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return std::bit_cast<std::uint64_t>(field.default_value_double());
    case FieldDescriptor::CPPTYPE_ENUM: return of_signed(field.default_value_enum()->number());
    case FieldDescriptor::CPPTYPE_INT32: return of_signed(field.default_value_int32());
    case FieldDescriptor::CPPTYPE_INT64: return of_signed(field.default_value_int64());
    case FieldDescriptor::CPPTYPE_UINT32: return field.default_value_uint32();
    case FieldDescriptor::CPPTYPE_UINT64: return field.default_value_uint64();
    default: return field.default_value_bool() ? 1 : 0;
  }
}

// Whether the field sets another member of the step's oneof, which clears the step's.
bool sets_rival_of(const FieldStep& step, const Field& field) {
  const auto* oneof = step.field->real_containing_oneof();
  for (int i = 0; oneof != nullptr && i < oneof->field_count(); ++i) {
    const FieldDescriptor& member = *oneof->field(i);
    if (static_cast<std::uint32_t>(member.number()) != field.number) continue;
    return &member != step.field && field.type == wire_type_of(member) &&
           takes_value(member, field.varint);
  }
  return false;
}

class FieldWalker {
 public:
  FieldWalker(const FieldPath& path, int depth_left, RowVisitor& visitor)
      : path_(path),
        depth_(depth_left),
        visitor_(visitor),
        filters_(is_closed_enum(*path.leaf().field)) {}

  Result<Shape> run(const Reader& message) {
    std::fill_n(sizes_.begin(), path_.rank, unseen);
    if (Status walked = visit(0, {&message, 1}); !walked) {
      return at_path(path_.text(at_ + 1, rows_), std::move(walked).error());
    }
    Shape shape;
    for (const std::int64_t size : std::span(sizes_).first(path_.rank)) {
      shape.push_back(size == unseen ? 0 : size);
    }
    return shape;
  }

 private:
  static constexpr std::int64_t unseen = -1;  // a size that no element has shown

  int depth_at(std::size_t level) const { return depth_ - static_cast<int>(level); }

  // A message that is absent has no pieces, and so no depth.
  template <class Use>
  Status for_each(std::size_t level, const Pieces& message, Use use) const {
    for (const Reader& piece : message) TW_TRY(for_each_field(piece, depth_at(level), use));
    return {};
  }

  Status visit(std::size_t level, const Pieces& message) {
    at_ = level;
    const FieldStep& step = path_.steps[level];
    if (level + 1 == path_.steps.size()) {
      return step.field->is_repeated() ? visit_values(level, message)
                                       : visit_scalar(level, message);
    }
    switch (step.pick) {
      case FieldStep::Pick::whole: return visit_singular(level, message);
      case FieldStep::Pick::index: return visit_element(level, message);
      case FieldStep::Pick::every: return visit_every_element(level, message);
      case FieldStep::Pick::key: break;
    }
    return visit_entry(level, message);
  }

  Status visit_singular(std::size_t level, const Pieces& message) {
    const FieldStep& step = path_.steps[level];
    PieceList merged;
    TW_TRY(for_each(level, message, [&](const Field& field) {
      if (field.is(step.number, step.wire_type)) {
        merged.add(field.value);
      } else if (sets_rival_of(step, field)) {
        merged = {};
      }
      return Status();
    }));
    return visit(level + 1, merged.pieces());
  }

  Status visit_element(std::size_t level, const Pieces& message) {
    const FieldStep& step = path_.steps[level];
    std::size_t count = 0;
    Reader element{};
    TW_TRY(for_each(level, message, [&](const Field& field) {
      if (field.is(step.number, step.wire_type) && count++ == step.index) element = field.value;
      return Status();
    }));
    if (count > step.index) return visit(level + 1, {&element, 1});
    return fail(ErrorCode::not_found, 0, "there is no such element: the field has ", count);
  }

  Status visit_every_element(std::size_t level, const Pieces& message) {
    const FieldStep& step = path_.steps[level];
    std::size_t count = 0;
    TW_TRY(for_each(level, message, [&](const Field& field) -> Status {
      if (!field.is(step.number, step.wire_type)) return {};
      rows_.push_back(count++);
      TW_TRY(visit(level + 1, {&field.value, 1}));
      rows_.pop_back();
      at_ = level;
      return {};
    }));
    return note_size(count, message, "elements");
  }

  Status visit_entry(std::size_t level, const Pieces& message) {
    const FieldStep& step = path_.steps[level];
    const FieldDescriptor& key_type = *step.field->message_type()->map_key();
    const FieldStep& value = path_.steps[level + 1];
    std::optional<Reader> last;
    TW_TRY(for_each(level, message, [&](const Field& entry) -> Status {
      if (!entry.is(step.number, WireType::bytes)) return {};
      MapKey key{};
      bool is_kept = true;  // one whose value a closed enum lacks goes to the unknown fields
      TW_TRY(for_each_field(entry.value, depth_at(level + 1), [&](const Field& field) {
        if (field.is(map_key_field, wire_type_of(key_type))) key.value = field.value;
        if (field.is(value.number, value.wire_type))
          is_kept = takes_value(*value.field, field.varint);
        return Status();
      }));
      const auto text = key.whole_text(key_type);
      if (is_kept && (text ? *text == step.key : key.to_string(key_type) == step.key)) {
        last = entry.value;
      }
      return {};
    }));
    if (!last) return fail(ErrorCode::not_found, 0, "the map has no such key");
    return visit(level + 1, {&*last, 1});
  }

  Status visit_scalar(std::size_t level, const Pieces& message) {
    const FieldStep& step = path_.leaf();
    std::optional<Reader> last;
    TW_TRY(for_each(level, message, [&](const Field& field) {
      if (field.is(step.number, step.wire_type)) {
        if (takes_value(*step.field, field.varint)) last = field.value;
      } else if (sets_rival_of(step, field)) {
        last.reset();
      }
      return Status();
    }));
    std::array<std::byte, max_varint_size> bytes{};
    if (!last)
      last = Reader(
          Bytes(bytes.data(), put_number(bytes.data(), step.wire_type, default_bits(path_))));
    TW_TRY(visitor_.add(*last));
    visitor_.end_row();
    return {};
  }

  Status visit_values(std::size_t level, const Pieces& message) {
    const FieldStep& step = path_.leaf();
    TW_TRY(for_each(level, message, [&](const Field& field) -> Status {
      if (field.number != step.number) return {};
      if (field.type != step.wire_type) {
        if (field.type != WireType::bytes) return {};
        if (step.wire_type != WireType::varint) {
          TW_TRY(check_fixed_run(field, "a packed field",
                                 step.wire_type == WireType::fixed32 ? 4 : 8));
        }
      }
      return filters_ ? add_listed_values(field.value) : visitor_.add(field.value);
    }));
    return note_size(visitor_.end_row(), message, "values");
  }

  // Protobuf moves the numbers that a closed enum lacks to the unknown fields.
  Status add_listed_values(Reader run) {
    Reader listed = run;
    while (!run.empty()) {
      const Reader start = run;
      std::uint64_t value = 0;
      if (!run.read_varint(value)) return bad_varint(start, max_varint_size, "a varint");
      if (takes_value(*path_.leaf().field, value)) continue;
      TW_TRY(visitor_.add(listed.first(start.offset() - listed.offset())));
      listed = run;
    }
    return visitor_.add(listed);
  }

  Status note_size(std::size_t size, const Pieces& message, const char* what) {
    std::int64_t& expected = sizes_[rows_.size()];
    if (expected != unseen && expected != static_cast<std::int64_t>(size)) {
      return fail(ErrorCode::invalid_tensor, message.empty() ? 0 : message.front().offset(),
                  "expected ", expected, " ", what, ", as in the rows before, found ", size);
    }
    expected = static_cast<std::int64_t>(size);
    return {};
  }

  const FieldPath& path_;
  int depth_;
  RowVisitor& visitor_;
  bool filters_;
  std::array<std::int64_t, max_rank> sizes_;  // A path has no more steps than that.
  std::vector<std::size_t> rows_;             // the index at each [*] that is open
  std::size_t at_ = 0;                        // the step that is being followed
};

}  // namespace

Result<Shape> walk_field(const Reader& message, const FieldPath& path, int depth_left,
                         RowVisitor& visitor) {
  return FieldWalker(path, depth_left, visitor).run(message);
}

}  // namespace tensorwire::detail::message
