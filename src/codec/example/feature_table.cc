#include "codec/example/feature_table.h"

#include <algorithm>
#include <bit>
#include <set>

#include "core/dtype_traits.h"
#include "core/tensor_access.h"
#include "core/text.h"

namespace tensorwire::detail::codec {
namespace {

Result<ListKind> list_read_by(const FeatureSpec& spec) {
  if (spec.serialized) {
    // This refuses the dtypes that have no plain elements.
    TW_TRY(Tensor::allocate(spec.dtype, Shape{0}));
    return ListKind::bytes;
  }
  if (spec.dtype == DType::string) return ListKind::bytes;
  if (traits(spec.dtype).family == Family::floating) return ListKind::floats;
  if (traits(spec.dtype).is_integer()) return ListKind::integers;
  return fail(ErrorCode::unsupported, 0,
              "expected a floating type, an integer type or string, found ", spec.dtype);
}

Result<Tensor> checked_fallback(const FeatureSpec& spec) {
  if (!spec.pad && spec.sequence) {
    return fail(ErrorCode::invalid_tensor, 0,
                "a sequence takes no fallback: with allow_missing, an absent one has no steps");
  }
  if (!spec.pad && !spec.shape) {
    return fail(ErrorCode::invalid_tensor, 0,
                "a ragged feature takes no fallback: where it is absent, its row is empty");
  }
  const Shape& shape = spec.fallback->shape();
  if (shape.rank() != 0 && spec.pad) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a scalar to pad with, found ", shape);
  }
  if (shape.rank() != 0 && shape != *spec.shape) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a fallback that is a scalar or of shape ",
                *spec.shape, ", found ", shape);
  }
  auto converted = convert(spec.fallback->view(), spec.dtype, spec.out_of_range);
  if (!converted) return in_context("its fallback", std::move(converted).error());
  return converted;
}

Result<WantedFeature> checked_spec(const FeatureSpec& spec) {
  if (!is_utf8(spec.name)) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a name in UTF-8, as every key is");
  }
  if (spec.pad && spec.shape && !spec.sequence) {
    return fail(ErrorCode::invalid_tensor, 0,
                "only a ragged feature is padded, to its longest row; leave out the shape");
  }
  const auto kind = list_read_by(spec);
  TW_TRY(kind);
  const bool narrows = *kind == ListKind::floats && traits(spec.dtype).size < sizeof(float);
  WantedFeature wanted{spec, *kind, narrows ? DType::float32 : spec.dtype};
  if (wanted.rename.empty()) wanted.rename = spec.name;
  if (spec.shape) {
    const auto count = checked_element_count(*spec.shape);
    TW_TRY(count);
    wanted.count = *count;
  }
  if (!spec.fallback && !wanted.is_padded()) return wanted;
  auto filler = spec.fallback ? checked_fallback(spec) : Tensor::allocate(spec.dtype, {});
  if (filler && !wanted.is_padded()) filler = convert(filler->view(), wanted.parsed_as);
  TW_TRY(filler);
  if (wanted.is_padded()) {
    wanted.padding = std::move(*filler);
    wanted.fallback.reset();
  } else {
    wanted.fallback = std::move(*filler);
  }
  return wanted;
}

}  // namespace

FeatureTable::FeatureTable(std::vector<WantedFeature> wanted) : features(std::move(wanted)) {
  constexpr std::size_t slots_per_feature = 16;
  slots.assign(std::bit_ceil(slots_per_feature * features.size() + 2), absent);
  slot_mask = slots.size() - 1;
  slot_shift = std::countl_zero(slot_mask);
  for (std::size_t i = 0; i < features.size(); ++i) {
    std::size_t slot = digests.emplace_back(features[i].name).hash() >> slot_shift;
    while (slots[slot & slot_mask] != absent) ++slot;
    slots[slot & slot_mask] = static_cast<std::uint32_t>(i);
  }
}

Result<ExampleSchema> ExampleSchema::make(std::vector<FeatureSpec> specs) {
  std::ranges::sort(specs, {}, &FeatureSpec::name);
  const bool reads_sequences = std::ranges::any_of(specs, &FeatureSpec::sequence);
  std::vector<WantedFeature> features;
  std::vector<WantedFeature> feature_lists;
  std::set<std::string> names_in_batch;
  for (const FeatureSpec& spec : specs) {
    std::vector<WantedFeature>& same_kind = spec.sequence ? feature_lists : features;
    if (!same_kind.empty() && same_kind.back().name == spec.name) {
      return in_feature(spec.name, fail(ErrorCode::invalid_tensor, 0, "it is asked for twice"));
    }
    auto wanted = checked_spec(spec);
    if (!wanted) return in_feature(spec.name, std::move(wanted).error());
    if (!names_in_batch.insert(wanted->rename).second) {
      return in_feature(spec.name, fail(ErrorCode::invalid_tensor, 0,
                                        "another feature has the same name in the batch; give one "
                                        "of them FeatureSpec::rename"));
    }
    // TensorFlow is stricter with a SequenceExample than with an Example.
    wanted->needs_list = reads_sequences && spec.shape;
    same_kind.push_back(std::move(*wanted));
  }
  return ExampleSchema{FeatureTable(std::move(features)), FeatureTable(std::move(feature_lists))};
}

}  // namespace tensorwire::detail::codec
