#include "codec/example/feature_table.h"

#include <algorithm>
#include <bit>

#include "core/dtype_traits.h"
#include "core/tensor_access.h"
#include "core/text.h"

namespace tensorwire::detail::codec {
namespace {

Result<ListKind> list_read_as(DType dtype) {
  if (dtype == DType::string) return ListKind::bytes;
  if (traits(dtype).family == Family::floating) return ListKind::floats;
  if (traits(dtype).is_integer()) return ListKind::integers;
  return fail(ErrorCode::unsupported, 0,
              "expected a floating type, an integer type or string, found ", dtype);
}

Result<Tensor> checked_fallback(const FeatureSpec& spec) {
  if (!spec.shape) {
    return fail(ErrorCode::invalid_tensor, 0,
                "a ragged feature takes no fallback: where it is absent, its row is empty");
  }
  const Shape& shape = spec.fallback->shape();
  if (shape.rank() != 0 && shape != *spec.shape) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a fallback that is a scalar or of shape ",
                *spec.shape, ", found ", shape);
  }
  auto converted = convert(spec.fallback->view(), spec.dtype);
  if (!converted) return in_context("its fallback", std::move(converted).error());
  return converted;
}

Result<WantedFeature> checked_spec(const FeatureSpec& spec) {
  if (!is_utf8(spec.name)) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a name in UTF-8, as every key is");
  }
  const auto kind = list_read_as(spec.dtype);
  TW_TRY(kind);
  WantedFeature wanted{spec.name, spec.dtype, *kind, spec.shape, 0, {}};
  if (spec.shape) {
    const auto count = checked_element_count(*spec.shape);
    TW_TRY(count);
    wanted.count = *count;
  }
  if (spec.fallback) {
    auto fallback = checked_fallback(spec);
    TW_TRY(fallback);
    wanted.fallback = std::move(*fallback);
  }
  return wanted;
}

}  // namespace

Result<FeatureTable> FeatureTable::make(std::vector<FeatureSpec> specs) {
  std::ranges::sort(specs, {}, &FeatureSpec::name);
  FeatureTable table;
  constexpr std::size_t slots_per_feature = 16;
  table.slots.assign(std::bit_ceil(slots_per_feature * specs.size() + 2), absent);
  table.slot_mask = table.slots.size() - 1;
  table.slot_shift = std::countl_zero(table.slot_mask);
  for (const FeatureSpec& spec : specs) {
    if (table.find(spec.name) != absent) {
      return in_feature(spec.name, fail(ErrorCode::invalid_tensor, 0, "it is asked for twice"));
    }
    auto wanted = checked_spec(spec);
    if (!wanted) return in_feature(spec.name, std::move(wanted).error());
    std::size_t slot = table.digests.emplace_back(spec.name).hash() >> table.slot_shift;
    while (table.slots[slot & table.slot_mask] != absent) ++slot;
    table.slots[slot & table.slot_mask] = static_cast<std::uint32_t>(table.features.size());
    table.features.push_back(std::move(*wanted));
  }
  return table;
}

}  // namespace tensorwire::detail::codec
