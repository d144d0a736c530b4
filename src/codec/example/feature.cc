#include "codec/example/feature.h"

#include <map>

#include "codec/elements/allowance.h"
#include "codec/elements/claim.h"
#include "codec/elements/string_table.h"
#include "codec/packed/varint_decoder.h"
#include "core/text.h"

namespace tensorwire::detail::codec {
namespace {

// Calls `use(list)` for each list of each Feature of an entry, since those merge.
template <class Use>
Status for_each_list(const Reader& entry, int depth_left, Use use) {
  return for_each_field(entry, depth_left, [&](const Field& value) -> Status {
    if (!value.is(feature_field, WireType::bytes)) return {};
    return for_each_field(value.value, depth_left - 1, [&](const Field& list) -> Status {
      const bool known = list.type == WireType::bytes &&
                         list.number <= static_cast<std::uint32_t>(ListKind::integers);
      return known ? use(list) : Status();
    });
  });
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

template <class Use>
Status for_each_feature_run(const Feature& feature, Use use) {
  constexpr int depth_left = INT32_MAX;  // read_feature has bounded it
  return for_each_list(feature.entry, depth_left, [&](const Field& list) -> Status {
    if (list.offset < feature.first_list) return {};
    return for_each_field(list.value, depth_left, [&](const Field& run) {
      return holds_list_values(run, feature.kind) ? use(run.value) : Status();
    });
  });
}

Result<Tensor> decode_feature_as(const Feature& feature, DType dtype, const Limits& limits) {
  if (dtype != feature.dtype()) TW_TRY(Cast::check(feature.dtype(), dtype));
  const Shape shape{feature.count};
  const std::size_t size = decoded_size(dtype, feature.count, feature.characters);
  TW_TRY(Allowance(limits).take_decoded({dtype, shape, feature.entry.offset()}, size));
  Tensor tensor;
  const Destination destination = destination_of(tensor);
  Claim claim(destination, dtype, shape);
  if (dtype != DType::string) {
    TW_TRY(claim.take(size));
    TW_TRY(write_numbers(feature, dtype, claim.placement().data));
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
  return in_context("feature \"" + std::string(name) + '"', std::move(error));
}

Status read_feature(const Reader& entry, int depth_left, Feature& feature) {
  feature.entry = entry;
  TW_TRY(for_each_field(entry, depth_left, [&](const Field& key) -> Status {
    if (!key.is(first_field, WireType::bytes)) return {};
    feature.name = as_chars(key.value.buffered());
    return is_utf8(feature.name) ? Status() : check_utf8(key);
  }));
  Status counted = for_each_list(entry, depth_left, [&](const Field& list) {
    return count_list(list, depth_left - 2, feature);
  });
  if (!counted) return in_feature(feature.name, std::move(counted).error());
  return {};
}

Status write_numbers(const Feature& feature, DType dtype, std::byte* out) {
  const Placement placement(out);
  ElementSink sink({feature.dtype()}, dtype, placement, feature.count, {feature.first_list});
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

Result<std::vector<Feature>> list_features(Bytes example, const Limits& limits) {
  return guarded([&]() -> Result<std::vector<Feature>> {
    std::map<std::string_view, Feature> last;
    TW_TRY(for_each_feature(example, depth_allowed(limits), [&](const Feature& feature) -> Status {
      last.insert_or_assign(feature.name, feature);
      if (last.size() > limits.max_tensors) return too_many_tensors(feature.entry.offset());
      return {};
    }));
    std::vector<Feature> features;
    features.reserve(last.size());
    for (const auto& named : last) features.push_back(named.second);
    return features;
  });
}

Result<Tensor> decode_feature(const Feature& feature, const DecodeOptions& options) {
  return guarded([&]() -> Result<Tensor> {
    auto tensor =
        decode_feature_as(feature, options.convert_to.value_or(feature.dtype()), options.limits);
    if (!tensor) return in_feature(feature.name, std::move(tensor).error());
    return tensor;
  });
}

}  // namespace tensorwire::detail::codec
