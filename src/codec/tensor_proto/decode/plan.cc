#include "codec/tensor_proto/decode/plan.h"

#include <algorithm>
#include <bit>

#include "codec/elements/allowance.h"
#include "codec/elements/cast.h"
#include "codec/tensor_proto/decode/external_data.h"

namespace tensorwire::detail::codec {
namespace {

// A dialect that demands an exact count has no lenient reading.
[[gnu::cold]] Error unless_lenient(bool exact, Error error, const char* lenient_would) {
  if (!exact) return extended(std::move(error), "; ", Option::lenient, " ", lenient_would);
  error.code = ErrorCode::invalid_tensor;
  return error;
}

[[gnu::cold]] Error unknown_dtype(const Plan& plan, const Scan& scan) {
  const DialectRules& rules = plan.rules();
  const char* const name = rules.field(rules.dtype_field).name;
  if (scan.dtype_number == 0) {
    return fail(ErrorCode::invalid_tensor,
                std::max<std::size_t>(scan.dtype_offset, plan.wire.offset()), "expected a ", name,
                ", found none");
  }
  return fail(ErrorCode::invalid_tensor, scan.dtype_offset, "expected one of ", rules.name, "'s ",
              name, " numbers, found ", static_cast<std::int32_t>(scan.dtype_number));
}

// The strings' characters; in a raw field, at least their lengths' first bytes are none of them.
std::size_t character_bound(const Plan& plan) {
  const Runs& runs = plan.runs;
  if (plan.count == 0) return 0;
  if (plan.is_raw()) return runs.bytes - std::min<std::size_t>(runs.bytes, plan.count);
  const std::size_t repeats = plan.count - std::min<std::size_t>(plan.count, runs.count);
  return saturating_add(runs.bytes, saturating_multiply(repeats, runs.last_size));
}

std::size_t planned_size(const Plan& plan, DType dtype) {
  if (dtype != DType::string) return saturating_multiply(plan.count, traits(dtype).size);
  return decoded_size(dtype, plan.count, character_bound(plan));
}

Status check_raw_strings(const Plan& plan) {
  const char* const name = plan.field_rule().name;
  const bool holds_nothing = plan.count == 0 && plan.runs.bytes == 0 && !plan.external;
  if (!plan.rules().raw_holds_strings && !holds_nothing) {
    return fail(ErrorCode::invalid_tensor, plan.runs.offset, "expected strings in ",
                plan.rules().field(plan.rules().type_of(DType::string).field).name, ", found ",
                plan.external ? "external data" : name);
  }
  if (plan.count > plan.runs.bytes) {
    return fail(ErrorCode::invalid_tensor, plan.runs.offset, "expected the lengths of ", plan.count,
                " strings in ", name, ", found ", plan.runs.bytes, " bytes");
  }
  return {};
}

Status check_raw(const Plan& plan) {
  if (plan.wire_dtype == DType::string) return check_raw_strings(plan);
  if (plan.external) {
    if (!plan.is_external_open) TW_TRY(open_external_data(plan));
  } else if (plan.runs.bytes != plan.raw_size()) {
    const std::size_t size = plan.raw_size();
    return fail(ErrorCode::invalid_tensor, plan.runs.offset, "expected ",
                size == SIZE_MAX ? "at least " : "", size, " bytes in ", plan.field_rule().name,
                " for ", plan.wire_dtype, " of shape ", plan.shape, ", found ", plan.runs.bytes);
  }
  return {};
}

// Varints are counted as they are decoded. Until then, their size bounds their number.
Status check_varint_bounds(Plan& plan) {
  if (!plan.rules().exact_count) {
    const std::size_t fewest = (plan.runs.bytes + max_varint_size - 1U) / max_varint_size;
    const std::size_t missing = plan.count - std::min(plan.count, fewest);
    plan.fill_bytes = saturating_multiply(missing, traits(plan.dtype).size);
  } else if (plan.runs.bytes < plan.unit_count()) {
    const auto found = count_values(plan.wire, plan.field, plan.runs);
    TW_TRY(found);
    return wrong_count(plan, *found);
  }
  return {};
}

// Other dtypes keep a value's low bits, as TensorFlow does. What it does with these is not known.
[[gnu::cold]] Status check_two_bit_values(const Plan& plan) {
  const int least = plan.wire_dtype == DType::int2 ? -2 : 0;
  return for_each_run(plan.wire, plan.field, plan.runs, [&](Reader run) -> Status {
    for (std::uint64_t bits = 0; run.read_varint(bits);) {
      const auto value = static_cast<std::int32_t>(bits);
      if (value >= least && value <= least + 3) continue;
      return fail(ErrorCode::invalid_tensor, plan.runs.offset, "expected values of ",
                  plan.wire_dtype, " in ", plan.field_rule().name, ", found ", value);
    }
    return {};
  });
}

Status check_typed(Plan& plan) {
  const Role role = plan.field_rule().role;
  if ((plan.wire_dtype == DType::int2 || plan.wire_dtype == DType::uint2) &&
      !plan.rules().packs_sub_byte) {
    TW_TRY(check_two_bit_values(plan));
  }
  if (role == Role::varints) return check_varint_bounds(plan);

  const Runs& runs = plan.runs;
  const bool strings = role == Role::strings;
  const std::size_t element_size = strings ? 1 : traits(plan.wire_dtype).size;
  const int shift = std::countr_zero(element_size);
  const std::size_t found = strings ? runs.count : runs.bytes >> shift;
  const bool half_a_complex = !strings && found << shift != runs.bytes;
  if (found == plan.count && !half_a_complex) return {};

  const bool exact = plan.rules().exact_count;
  if (half_a_complex && (exact || !plan.options->lenient)) {
    return unless_lenient(
        exact,
        fail(ErrorCode::lossy, runs.offset, "expected pairs of real and imaginary parts in ",
             plan.field_rule().name, ", found ", 2 * found + 1, " parts"),
        "drops the last");
  }
  if (exact || (found > plan.count && !plan.options->lenient)) return wrong_count(plan, found);
  const std::size_t each = strings ? sizeof(std::size_t) + runs.last_size : traits(plan.dtype).size;
  plan.fill_bytes = saturating_multiply(plan.count - std::min(plan.count, found), each);
  return {};
}

Status check_nothing_is_dropped(const Plan& plan, const Scan& scan, std::uint32_t foreign) {
  const DialectRules& rules = plan.rules();
  if (foreign != 0) {
    const auto number = static_cast<std::uint32_t>(std::countr_zero(foreign));
    return fail(ErrorCode::lossy, scan.runs[number].offset, "expected the values of ",
                plan.wire_dtype, " in ", rules.field(rules.type_of(plan.wire_dtype).field).name,
                " or ", rules.field(rules.raw_field).name, ", found values in ",
                rules.field(number).name, "; ", Option::lenient, " ignores them");
  }
  if (scan.misfit.name != nullptr) {
    return fail(ErrorCode::lossy, scan.misfit.offset, "expected the wire type that ",
                scan.misfit.name, " is declared with, found ", name_of(scan.misfit.type), "; ",
                Option::lenient, " ignores the field");
  }
  return {};
}

Status check_rules(Plan& plan, const Scan& scan) {
  const DialectRules& rules = plan.rules();
  if (traits(plan.wire_dtype).family == Family::opaque) {
    return fail(ErrorCode::unsupported, scan.dtype_offset,
                "expected a tensor of plain data, found a ", plan.wire_dtype, " tensor");
  }
  if (scan.segmented) {
    return fail(ErrorCode::unsupported, plan.wire.offset(),
                "expected a whole tensor, found a segment of one");
  }
  if (plan.dtype != plan.wire_dtype) TW_TRY(Cast::check(plan.wire_dtype, plan.dtype));

  plan.fill_bytes = 0;
  if (plan.count == 0 && !rules.exact_count) {
    plan.runs =
        Runs{.first = {}, .offset = plan.runs.offset, .count = 0, .bytes = 0, .last_size = 0};
  } else {
    TW_TRY(plan.is_raw() ? check_raw(plan) : check_typed(plan));
  }
  plan.decoded_bytes = planned_size(plan, plan.dtype);

  const std::uint32_t own =
      1U << rules.raw_field | 1U << rules.type_of(plan.wire_dtype).field | 1U << rules.name_field;
  const std::uint32_t foreign = scan.seen & ~own;
  if (plan.options->lenient || (foreign == 0 && scan.misfit.name == nullptr)) return {};
  return check_nothing_is_dropped(plan, scan, foreign);
}

// Bytes that are not protobuf are the deeper cause, whatever else is wrong with them.
[[gnu::cold]] Error deepest_cause(const Plan& plan, const Scan& scan, Error error) {
  if (!plan.checks_unread_varints) return error;
  Status framing = check_varints(plan.wire, scan, scan.seen);
  return framing ? std::move(error) : std::move(framing).error();
}

}  // namespace

Status describe(Plan& plan, Scan& scan) {
  TW_TRY(scan_tensor(plan.wire, scan, plan.shape));
  const DialectRules& rules = plan.rules();
  const TypeRule& type = rules.type_numbered(scan.dtype_number);
  if (type.number == 0) return deepest_cause(plan, scan, unknown_dtype(plan, scan));
  plan.wire_dtype = type.dtype;

  plan.count = plan.shape.element_count();
  if (plan.count == SIZE_MAX || plan.shape.rank() > max_rank) {
    return deepest_cause(plan, scan, checked_element_count(plan.shape, scan.shape_offset).error());
  }

  plan.external = scan.external;
  plan.field = scan.external || scan.has(rules.raw_field) ? rules.raw_field : type.field;
  if (scan.has(plan.field) && !scan.external) {
    plan.runs = scan.runs[plan.field];
  } else {
    plan.runs = Runs{};
    plan.runs.offset = static_cast<std::uint32_t>(plan.wire.offset());
  }
  return {};
}

Status check(Plan& plan, const Scan& scan, std::optional<DType> convert_to) {
  plan.dtype = convert_to.value_or(plan.wire_dtype);
  if (Status checked = check_rules(plan, scan); !checked) {
    return deepest_cause(plan, scan, std::move(checked).error());
  }
  // Protobuf reads every field, so the ones that filling will not read must be well formed too.
  const std::uint32_t unread = scan.seen & ~(plan.runs.count != 0 ? 1U << plan.field : 0);
  return unread == 0 || !plan.checks_unread_varints ? Status()
                                                    : check_varints(plan.wire, scan, unread);
}

Status make_plan(Plan& plan) {
  Scan scan;
  TW_TRY(describe(plan, scan));
  return check(plan, scan, plan.options->convert_to);
}

TensorInfo info_of(const Plan& plan, const Scan& scan, std::optional<DType> convert_to) {
  TensorInfo info;
  info.dtype = plan.wire_dtype;
  info.shape = plan.shape;
  info.encoding = plan.is_raw() ? Encoding::raw : Encoding::typed;
  const std::uint32_t name_field = plan.rules().name_field;
  if (scan.has(name_field)) scan.runs[name_field].first.append_to(info.name);
  for (const Reader& piece : plan.wire.pieces) info.wire_size += piece.size();
  const bool converts = convert_to && Cast::exists(plan.wire_dtype, *convert_to);
  info.decoded_size = planned_size(plan, converts ? *convert_to : plan.wire_dtype);
  info.external = plan.external;
  return info;
}

VarintFit varint_fit_of(const Plan& plan) {
  if (plan.options->lenient) return {};
  return {.dtype = plan.wire_dtype,
          .bits = plan.rules().checked_bits(plan.wire_dtype),
          .is_int32 = traits(plan.wire_dtype).size < 4,
          .can_be_lenient = true};
}

Status check_varint_count(const Plan& plan, std::size_t found) {
  const bool wrong = plan.rules().exact_count ? found != plan.unit_count()
                                              : found > plan.count && !plan.options->lenient;
  return wrong ? Status(wrong_count(plan, found)) : Status();
}

Error wrong_count(const Plan& plan, std::size_t found) {
  const bool exact = plan.rules().exact_count;
  return unless_lenient(
      exact,
      fail(ErrorCode::lossy, plan.runs.offset, "expected ", exact ? "" : "at most ",
           plan.unit_count(), " values in ", plan.field_rule().name, " for ", plan.wire_dtype,
           " of shape ", plan.shape, ", found ", found),
      "drops the surplus");
}

}  // namespace tensorwire::detail::codec
