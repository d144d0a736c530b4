#include "codec/tensor_proto/decode/scan.h"

#include "codec/tensor_proto/decode/short_strings.h"
#include "codec/tensor_proto/decode/usual_form.h"
#include "core/tensor_access.h"

namespace tensorwire::detail::codec {
namespace {

Status check_nested(Reader message, std::span<const NestedRule> rules, const DialectRules& dialect,
                    int depth_left) {
  return for_each_field(message, depth_left, [&](const Field& field) -> Status {
    for (const NestedRule& rule : rules) {
      if (!field.is(rule.number, WireType::bytes)) continue;
      switch (rule.kind) {
        case NestedRule::Kind::utf8: return check_utf8(field);
        case NestedRule::Kind::message:
          return check_nested(field.value, rule.inner, dialect, depth_left - 1);
        case NestedRule::Kind::tensor:
          return check_well_formed({{&field.value, 1}, &dialect, depth_left - 1});
      }
    }
    return {};
  });
}

class Scanner {
 public:
  Scanner(const WireTensor& wire, Scan& scan, Shape& shape)
      : rules_(*wire.rules), depth_left_(wire.depth_left), scan_(scan), shape_(shape) {}

  Status scan_piece(Reader in) {
    if (depth_left_ < 0) return too_deep(in.offset());
    while (!in.empty()) {
      Field field;
      TW_TRY(read_field(in, field, depth_left_));
      const FieldRule& rule = rules_.field(field.number);
      if (rule.accepts(field.type)) [[likely]] {
        TW_TRY(scan_field(field, rule));
        if (rule.role == Role::strings) scan_short_strings(in, field.number);
      } else if (rule.role != Role::unknown) {
        note_misfit(rule.name, field);
      }
    }
    return {};
  }

 private:
  [[gnu::always_inline]] Status scan_field(const Field& field, const FieldRule& rule) {
    switch (rule.role) {
      case Role::dtype:
        scan_.dtype_number = static_cast<std::uint32_t>(field.varint);
        scan_.dtype_offset = field.offset;
        return {};
      case Role::shape: scan_.shape_offset = field.offset; return scan_shape(field.value);
      case Role::dims: scan_.shape_offset = field.offset; return scan_dims(field.value);
      case Role::fixed32s: return add_fixed_run(field, rule, 4);
      case Role::fixed64s: return add_fixed_run(field, rule, 8);
      case Role::varints:
        if (!field.value.empty()) add_run(field);
        return {};
      case Role::strings: add_run(field); return {};
      case Role::name:
      case Role::blob:
        scan_.seen &= ~(1U << field.number);
        if (!field.value.empty() || rules_.raw_has_presence) add_run(field);
        return {};
      case Role::data_location:
        // The enum is closed, so protobuf sets any other number aside.
        if (const auto location = static_cast<std::uint32_t>(field.varint); location <= 1) {
          scan_.external = location == 1;
        }
        return {};
      case Role::segment: scan_.segmented = true; break;
      case Role::opaque: add_run(field); break;
      default: break;
    }
    if (rule.nested.empty()) return {};
    return check_nested(field.value, rule.nested, rules_, depth_left_ - 1);
  }

  [[gnu::always_inline]] Status scan_shape(const Reader& message) {
    return for_each_field(message, depth_left_ - 1, [&](const Field& field) -> Status {
      if (field.is(dim_field, WireType::bytes)) return scan_dim(field.value);
      if (field.number == dim_field) note_misfit("dim", field);
      if (field.number == unknown_rank_field && field.type != WireType::varint) {
        note_misfit("unknown_rank", field);
      }
      return {};
    });
  }

  [[gnu::always_inline]] Status scan_dim(const Reader& message) {
    std::uint64_t size = 0;
    TW_TRY(for_each_field(message, depth_left_ - 2, [&](const Field& field) -> Status {
      if (field.is(dim_size_field, WireType::varint)) {
        size = field.varint;
      } else if (field.is(dim_name_field, WireType::bytes)) {
        return check_utf8(field);
      } else if (field.number == dim_size_field || field.number == dim_name_field) {
        note_misfit(field.number == dim_size_field ? "dim.size" : "dim.name", field);
      }
      return {};
    }));
    add_dim(size);
    return {};
  }

  Status scan_dims(Reader run) {
    while (!run.empty()) {
      const Reader start = run;
      std::uint64_t size = 0;
      if (!run.read_varint(size)) return bad_varint(start, max_varint_size, "a dimension");
      add_dim(size);
    }
    return {};
  }

  // One dimension too many is enough for the check to refuse the shape.
  void add_dim(std::uint64_t size) {
    if (shape_.rank() <= max_rank) shape_.push_back(static_cast<std::int64_t>(size));
  }

  [[gnu::always_inline]] Status add_fixed_run(const Field& field, const FieldRule& rule,
                                              std::size_t width) {
    TW_TRY(check_fixed_run(field, rule.name, width));
    if (!field.value.empty()) add_run(field);
    return {};
  }

  [[gnu::always_inline]] void add_run(const Field& field) {
    Runs& runs = scan_.runs[field.number];
    const auto size = static_cast<std::uint32_t>(field.value.size());
    if (scan_.has(field.number)) {
      runs.count += 1;
      runs.bytes += size;
      runs.last_size = size;
    } else {
      scan_.seen |= 1U << field.number;
      runs = {field.value, field.offset, 1, size, size};
    }
  }

  [[gnu::always_inline]] void scan_short_strings(Reader& in, std::uint32_t number) {
    Runs& runs = scan_.runs[number];
    std::uint32_t count = 0;
    std::uint32_t last_size = runs.last_size;
    const std::size_t used =
        for_each_short_string(in.buffered(), number, [&](const std::byte*, std::size_t size) {
          ++count;
          last_size = static_cast<std::uint32_t>(size);
          return true;
        });
    in.advance(used);
    runs.count += count;
    runs.bytes += static_cast<std::uint32_t>(used) - 2 * count;
    runs.last_size = last_size;
  }

  void note_misfit(const char* name, const Field& field) {
    if (scan_.misfit.name == nullptr) scan_.misfit = {name, field.type, field.offset};
  }

  const DialectRules& rules_;
  int depth_left_;
  Scan& scan_;
  Shape& shape_;
};

bool is_whole_run(Role role, std::size_t size) {
  switch (role) {
    case Role::fixed32s: return size % 4 == 0;
    case Role::fixed64s: return size % 8 == 0;
    default: return role == Role::varints || role == Role::strings || role == Role::blob;
  }
}

bool scan_usual_form(const WireTensor& wire, Scan& scan, Shape& shape) {
  if (wire.pieces.size() != 1 || shape.rank() != 0) return false;
  const Reader& message = wire.pieces.front();
  const Bytes bytes = message.buffered();
  UsualForm form;
  if (bytes.size() != message.size() ||
      !read_usual_form(bytes, *wire.rules, wire.depth_left, form, shape) ||
      !is_whole_run(wire.rules->field(form.field).role, form.values.size())) {
    shape = Shape();
    return false;
  }
  const auto start = static_cast<std::uint32_t>(message.offset());
  const auto size = static_cast<std::uint32_t>(form.values.size());
  scan.dtype_number = form.dtype_number;
  scan.dtype_offset = start;
  scan.shape_offset = start + UsualForm::shape_offset;
  scan.seen = 1U << form.field;
  scan.runs[form.field] = {Reader(form.values, message.end_offset() - size),
                           start + form.field_offset, 1, size, size};
  return true;
}

}  // namespace

Status scan_tensor(const WireTensor& wire, Scan& scan, Shape& shape) {
  if (scan_usual_form(wire, scan, shape)) return {};
  Scanner scanner(wire, scan, shape);
  for (const Reader& piece : wire.pieces) TW_TRY(scanner.scan_piece(piece));
  return {};
}

Status check_well_formed(const WireTensor& wire) {
  Scan scan;
  Shape shape;
  TW_TRY(scan_tensor(wire, scan, shape));
  return check_varints(wire, scan, scan.seen);
}

Result<std::size_t> count_values(const WireTensor& wire, std::uint32_t number, const Runs& runs) {
  std::size_t count = 0;
  TW_TRY(for_each_run(wire, number, runs,
                      [&](const Reader& run) { return count_varints(run, count); }));
  return count;
}

Status check_varints(const WireTensor& wire, const Scan& scan, std::uint32_t numbers) {
  for (numbers &= scan.seen; numbers != 0; numbers &= numbers - 1) {
    const auto number = static_cast<std::uint32_t>(std::countr_zero(numbers));
    if (wire.rules->field(number).role != Role::varints) continue;
    TW_TRY(count_values(wire, number, scan.runs[number]));
  }
  return {};
}

}  // namespace tensorwire::detail::codec
