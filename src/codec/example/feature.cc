#include "codec/example/feature.h"

#include <map>

#include "codec/elements/allowance.h"
#include "codec/elements/claim.h"
#include "codec/elements/string_table.h"
#include "codec/packed/varint_decoder.h"
#include "core/text.h"

namespace tensorwire::detail::codec {
namespace {

// For walking again what has been checked already.
constexpr int any_depth = INT32_MAX;

// Calls `use(value)` for each length-delimited field of this number.
template <class Use>
Status for_each_nested(const Reader& message, std::uint32_t number, int depth_left, Use use) {
  return for_each_field(message, depth_left, [&](const Field& field) {
    return field.is(number, WireType::bytes) ? use(field.value) : Status();
  });
}

// Calls `use(list, depth_left)` for each list of a feature or step. An entry may have several
// Features, and a Feature several lists, all of which merge.
template <class Use>
Status for_each_list(const Feature& feature, int depth_left, Use use) {
  const auto use_lists = [&](const Reader& message, int depth) {
    return for_each_field(message, depth, [&](const Field& list) -> Status {
      const bool known = list.type == WireType::bytes &&
                         list.number <= static_cast<std::uint32_t>(ListKind::integers);
      return known ? use(list, depth - 1) : Status();
    });
  };
  if (feature.role == Feature::Role::step) return use_lists(feature.entry, depth_left);
  return for_each_nested(feature.entry, feature_field, depth_left,
                         [&](const Reader& message) { return use_lists(message, depth_left - 1); });
}

// A packed run, an unpacked value or a string.
bool holds_list_values(const Field& field, ListKind kind) {
  if (field.number != first_field) return false;
  return field.type == WireType::bytes ||
         (kind == ListKind::floats && field.type == WireType::fixed32) ||
         (kind == ListKind::integers && field.type == WireType::varint);
}

Status count_list(const Field& list, int depth_left, Feature& feature) {
  const auto kind = static_cast<ListKind>(list.number);
  if (std::exchange(feature.kind, kind) != kind) {
    feature.count = feature.characters = 0;
    feature.first_list = list.offset;
  }
  return for_each_field(list.value, depth_left, [&](const Field& run) -> Status {
    if (!holds_list_values(run, kind)) return {};
    if (kind == ListKind::integers) return count_varints(run.value, feature.count);
    if (kind == ListKind::floats) {
      feature.count += run.value.size() / sizeof(float);
      return check_fixed_run(run, "a float_list", sizeof(float));
    }
    ++feature.count;
    feature.characters += run.value.size();
    return {};
  });
}

Status count_values(Feature& feature, int depth_left) {
  return for_each_list(feature, depth_left, [&](const Field& list, int depth) {
    return count_list(list, depth, feature);
  });
}

Status read_steps(const Reader& entry, int depth_left, const UseFeature& use) {
  std::size_t number = 0;
  return for_each_nested(entry, feature_field, depth_left, [&](const Reader& steps) {
    return for_each_nested(steps, first_field, depth_left - 1, [&](const Reader& message) {
      Feature step;
      step.role = Feature::Role::step;
      step.entry = message;
      step.first_list = message.offset();
      Status read = count_values(step, depth_left - 2);
      if (read) read = use(step);
      if (!read) read = in_context("step " + std::to_string(number), std::move(read).error());
      ++number;
      return read;
    });
  });
}

Status count_steps(Feature& list, int depth_left) {
  std::size_t step_size = 0;
  return read_steps(list.entry, depth_left, [&](const Feature& step) {
    if (list.steps++ == 0) step_size = step.count;
    if (list.kind == ListKind::none) list.kind = step.kind;
    list.is_ragged = list.is_ragged || step.count != step_size;
    list.is_mixed = list.is_mixed || (step.kind != ListKind::none && step.kind != list.kind);
    list.count += step.count;
    list.characters += step.characters;
    return Status();
  });
}

Status read_feature_entry(Feature& feature, int depth_left) {
  TW_TRY(for_each_field(feature.entry, depth_left, [&](const Field& key) -> Status {
    if (!key.is(first_field, WireType::bytes)) return {};
    feature.name = as_chars(key.value.buffered());
    return is_utf8(feature.name) ? Status() : check_utf8(key);
  }));
  feature.first_list = feature.entry.offset();
  Status counted =
      feature.is_sequence() ? count_steps(feature, depth_left) : count_values(feature, depth_left);
  if (!counted) return in_feature(feature.name, std::move(counted).error());
  return {};
}

// Calls `use(run)` for each packed run, unpacked value or string that counts.
template <class Use>
Status for_each_feature_run(const Feature& feature, Use use) {
  const auto use_runs = [&](const Feature& one) {
    return for_each_list(one, any_depth, [&](const Field& list, int depth) -> Status {
      if (list.offset < one.first_list) return {};
      return for_each_field(list.value, depth, [&](const Field& run) {
        return holds_list_values(run, one.kind) ? use(run.value) : Status();
      });
    });
  };
  return feature.is_sequence() ? for_each_step(feature, use_runs) : use_runs(feature);
}

Result<Tensor> decode_feature_as(const Feature& feature, Target target, const Limits& limits) {
  if (feature.is_mixed) {
    return fail(ErrorCode::type_mismatch, feature.entry.offset(), "expected a ",
                name_of(feature.kind), " in every step, found another kind too");
  }
  const DType dtype = target.dtype;
  if (dtype != feature.dtype()) TW_TRY(Cast::check(feature.dtype(), dtype));
  const Shape shape = feature.shape();
  const std::size_t size = decoded_size(dtype, feature.count, feature.characters);
  TW_TRY(Allowance(limits).take_decoded({dtype, shape, feature.entry.offset()}, size));
  Tensor tensor;
  const Destination destination = destination_of(tensor);
  Claim claim(destination, dtype, shape);
  if (dtype != DType::string) {
    TW_TRY(claim.take(size));
    TW_TRY(write_numbers(feature, target, claim.placement().data));
    claim.finish();
    return tensor;
  }
  TW_TRY(claim.take(StringTable::memory_size(feature.count, feature.characters)));
  const StringTable table(claim.placement().data, feature.count, feature.characters);
  write_strings(feature, table.offsets, table.chars);
  claim.finish(Bytes(table.chars, feature.characters), table.offsets);
  return tensor;
}

}  // namespace

const char* name_of(ListKind kind) {
  constexpr const char* names[] = {"no list", "bytes_list", "float_list", "int64_list"};
  return names[static_cast<std::size_t>(kind)];
}

Error in_feature(std::string_view name, Error error) {
  error.tensor = name;
  return in_context("feature \"" + std::string(name) + '"', std::move(error));
}

Status for_each_feature(Bytes example, Feature::Role role, int depth_left, const UseFeature& use) {
  Reader message;
  TW_TRY(message.open({&example, 1}));
  const std::uint32_t number = role == Feature::Role::feature ? first_field : feature_lists_field;
  return for_each_nested(message, number, depth_left, [&](const Reader& map) {
    return for_each_nested(map, first_field, depth_left - 1, [&](const Reader& entry) -> Status {
      Feature feature;
      feature.role = role;
      feature.entry = entry;
      TW_TRY(read_feature_entry(feature, depth_left - 2));
      return use(feature);
    });
  });
}

Status for_each_step(const Feature& feature_list, const UseFeature& use) {
  return read_steps(feature_list.entry, any_depth, use);
}

Bytes only_string(const Feature& feature) {
  Bytes string;
  static_cast<void>(for_each_feature_run(feature, [&](const Reader& text) {
    string = text.buffered();
    return Status();
  }));
  return string;
}

Status write_numbers(const Feature& feature, Target target, std::byte* out) {
  const Placement placement(out);
  ElementSink sink({feature.dtype()}, target, placement, feature.count, {feature.first_list});
  VarintDecoder integers(sink);
  TW_TRY(for_each_feature_run(feature, [&](const Reader& run) {
    return feature.kind == ListKind::integers ? integers.put(run) : sink.put(run.buffered());
  }));
  return sink.flush();
}

void write_strings(const Feature& feature, std::size_t* offsets, std::byte* characters) {
  static_cast<void>(for_each_feature_run(feature, [&](const Reader& text) {
    text.copy_to(characters + offsets[0]);
    offsets[1] = offsets[0] + text.size();
    ++offsets;
    return Status();
  }));
}

Result<std::vector<Feature>> list_features(Bytes example, const Limits& limits,
                                           bool is_plain_example) {
  return guarded([&]() -> Result<std::vector<Feature>> {
    std::vector<Feature> features;
    for (const Feature::Role role : {Feature::Role::feature, Feature::Role::feature_list}) {
      if (role == Feature::Role::feature_list && is_plain_example) break;
      std::map<std::string_view, Feature> last;
      TW_TRY(for_each_feature(example, role, depth_allowed(limits), [&](const Feature& feature) {
        last.insert_or_assign(feature.name, feature);
        const bool fits = features.size() + last.size() <= limits.max_tensors;
        return fits ? Status() : Allowance::too_many(feature.entry.offset());
      }));
      features.reserve(features.size() + last.size());
      for (const auto& named : last) features.push_back(named.second);
    }
    return features;
  });
}

Result<Tensor> decode_feature(const Feature& feature, const DecodeOptions& options) {
  return guarded([&]() -> Result<Tensor> {
    const Target target(options.convert_to.value_or(feature.dtype()), options.out_of_range);
    auto tensor = decode_feature_as(feature, target, options.limits);
    if (!tensor) return in_feature(feature.name, std::move(tensor).error());
    return tensor;
  });
}

Result<Tensor> decode_step_lengths(const Feature& feature_list) {
  return guarded([&]() -> Result<Tensor> {
    auto lengths = Tensor::allocate(DType::int64, Shape{feature_list.steps});
    TW_TRY(lengths);
    std::int64_t* next = lengths->values<std::int64_t>()->data();
    TW_TRY(for_each_step(feature_list, [&](const Feature& step) {
      *next++ = static_cast<std::int64_t>(step.count);
      return Status();
    }));
    return lengths;
  });
}

}  // namespace tensorwire::detail::codec
