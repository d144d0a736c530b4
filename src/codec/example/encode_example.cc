#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "codec/example/feature.h"
#include "codec/packed/varint_run.h"
#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "core/dtype_traits.h"
#include "core/text.h"
#include "simd/unaligned.h"
#include "tensorwire/example.h"

namespace tensorwire {
namespace detail::codec {
namespace {

Status check_floats_are_exact(const TensorView& doubles, const Tensor& rounded) {
  const std::span<const float> floats = *rounded.values<float>();
  for (std::size_t i = 0; i < floats.size(); ++i) {
    double value = 0;
    std::memcpy(&value, doubles.bytes().data() + i * sizeof value, sizeof value);
    if (static_cast<double>(floats[i]) != value && !std::isnan(value)) {
      return fail(ErrorCode::lossy, 0, "a float_list holds float32, which would round element ", i,
                  "; convert the tensor first if that is wanted");
    }
  }
  return {};
}

// One entry of the map of features or of feature lists: sized first, then written.
class FeatureWriter {
 public:
  FeatureWriter(std::string_view name, const TensorView& tensor) : name_(name), values_(&tensor) {}

  Status prepare_feature() {
    TW_TRY(choose_list());
    whole_ = measure(0, values_->shape().element_count());
    value_size_ = feature_size(whole_);
    return {};
  }

  Status prepare_feature_list(const SharedTensor* splits) {
    TW_TRY(choose_list());
    is_sequence_ = true;
    TW_TRY(splits != nullptr ? measure_ragged_steps(*splits) : measure_fixed_steps());
    for (const List& step : steps_) value_size_ += field_size(first_field, feature_size(step));
    return {};
  }

  std::size_t size() const { return field_size(first_field, entry_size()); }

  std::byte* write(std::byte* out) const {
    out = put_bytes_field(put_field_start(out, first_field, entry_size()), first_field, name_);
    out = put_field_start(out, feature_field, value_size_);
    if (!is_sequence_) return write_list(whole_, out);
    for (const List& step : steps_) {
      out = write_list(step, put_field_start(out, first_field, feature_size(step)));
    }
    return out;
  }

 private:
  // Some of the tensor's elements, as the list of one Feature.
  struct List {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t run_size = 0;  // of packed numbers
    std::size_t size = 0;
  };

  static std::size_t feature_size(const List& list) { return field_size(first_field, list.size); }

  std::size_t entry_size() const {
    return field_size(first_field, name_.size()) + field_size(feature_field, value_size_);
  }

  const std::byte* numbers_of(const List& list) const {
    return values_->bytes().data() + list.first * traits(values_->dtype()).size;
  }

  // Most features of click data are one id, for which calling a kernel costs more than it saves.
  bool is_lone_id(const List& list) const {
    return list.count == 1 && values_->dtype() == DType::int64;
  }
  std::uint64_t lone_id(const List& list) const {
    return simd::load<std::uint64_t>(numbers_of(list));
  }

  List measure(std::size_t first, std::size_t count) const {
    List list{first, count};
    if (kind_ == ListKind::bytes) {
      const Strings strings = *values_->strings();
      for (std::size_t i = first; i < first + count; ++i) {
        list.size += field_size(first_field, strings[i].size());
      }
    } else if (count != 0) {
      list.run_size = kind_ == ListKind::floats ? count * sizeof(float)
                      : is_lone_id(list)
                          ? varint_size(lone_id(list))
                          : VarintEncoder(values_->dtype()).size(numbers_of(list), count);
      list.size = field_size(first_field, list.run_size);
    }
    return list;
  }

  Status measure_fixed_steps() {
    const Shape& shape = values_->shape();
    if (shape.rank() == 0) {
      return fail(ErrorCode::invalid_tensor, 0, "expected a first axis of steps, found a scalar");
    }
    const auto steps = static_cast<std::size_t>(shape[0]);
    constexpr std::size_t least_step_size = 4;
    TW_TRY(check_message_size(saturating_multiply(steps, least_step_size)));
    const std::size_t count = steps == 0 ? 0 : shape.element_count() / steps;
    steps_.reserve(steps);
    for (std::size_t i = 0; i < steps; ++i) steps_.push_back(measure(i * count, count));
    return {};
  }

  Status measure_ragged_steps(const SharedTensor& tensor) {
    const auto splits = tensor.values<std::int64_t>();
    if (!splits) return in_context("its step_splits", splits.error());
    const std::size_t count = values_->shape().element_count();
    if (splits->empty() || splits->front() != 0 || !std::cmp_equal(splits->back(), count) ||
        !std::ranges::is_sorted(*splits)) {
      return fail(ErrorCode::invalid_tensor, 0, "expected step_splits that rise from 0 to ", count);
    }
    steps_.reserve(splits->size() - 1);
    for (std::size_t i = 1; i < splits->size(); ++i) {
      const auto first = static_cast<std::size_t>((*splits)[i - 1]);
      steps_.push_back(measure(first, static_cast<std::size_t>((*splits)[i]) - first));
    }
    return {};
  }

  std::byte* write_list(const List& list, std::byte* out) const {
    out = put_field_start(out, static_cast<std::uint32_t>(kind_), list.size);
    if (list.count == 0) return out;
    if (kind_ == ListKind::bytes) {
      const Strings strings = *values_->strings();
      for (std::size_t i = list.first; i < list.first + list.count; ++i) {
        out = put_bytes_field(out, first_field, strings[i]);
      }
      return out;
    }
    out = put_field_start(out, first_field, list.run_size);
    if (kind_ == ListKind::floats) return std::copy_n(numbers_of(list), list.run_size, out);
    if (is_lone_id(list)) return put_varint(out, lone_id(list));
    const VarintEncoder varints(values_->dtype());
    return out + varints.encode(numbers_of(list), list.count, out, list.run_size);
  }

  Status choose_list() {
    if (!is_utf8(name_)) return fail(ErrorCode::invalid_tensor, 0, "expected a name in UTF-8");
    const DType dtype = values_->dtype();
    const Family family = traits(dtype).family;
    if (family == Family::complex) {
      return fail(ErrorCode::unsupported, 0, "an Example has no list for ", dtype);
    }
    const bool floating = family == Family::floating || family == Family::minifloat;
    kind_ = family == Family::string ? ListKind::bytes
            : floating               ? ListKind::floats
                                     : ListKind::integers;
    // The varint kernels take every other integer as it is.
    if (floating ? dtype == DType::float32 : dtype != DType::uint64) return {};
    auto converted = convert(*values_, dtype_of_list(kind_));
    TW_TRY(converted);
    converted_ = std::make_unique<Tensor>(std::move(*converted));
    if (dtype == DType::float64) TW_TRY(check_floats_are_exact(*values_, *converted_));
    values_ = &converted_->view();
    return {};
  }

  std::string_view name_;
  const TensorView* values_;
  std::unique_ptr<const Tensor> converted_;
  ListKind kind_ = ListKind::none;
  bool is_sequence_ = false;
  std::size_t value_size_ = 0;  // of the Feature, or the FeatureList
  List whole_;
  std::vector<List> steps_;
};

// One of the two maps of a SequenceExample. Only that of the feature lists has `step_splits`.
class FeatureMapWriter {
 public:
  Status prepare(const NamedTensors& tensors, const NamedTensors* step_splits) {
    writers_.reserve(tensors.size());
    for (const auto& [name, tensor] : tensors) {
      FeatureWriter& writer = writers_.emplace_back(name, tensor.view());
      Status prepared = step_splits == nullptr
                            ? writer.prepare_feature()
                            : writer.prepare_feature_list(step_splits->find(name));
      if (!prepared) return in_feature(name, std::move(prepared).error());
      size_ += writer.size();
    }
    return {};
  }

  std::size_t size() const { return field_size(first_field, size_); }

  std::byte* write(std::uint32_t number, std::byte* out) const {
    out = put_field_start(out, number, size_);
    for (const FeatureWriter& writer : writers_) out = writer.write(out);
    return out;
  }

 private:
  std::vector<FeatureWriter> writers_;
  std::size_t size_ = 0;
};

}  // namespace
}  // namespace detail::codec

using namespace detail::codec;

Result<std::string> encode_example(const NamedTensors& features) {
  return guarded([&]() -> Result<std::string> {
    FeatureMapWriter map;
    TW_TRY(map.prepare(features, nullptr));
    TW_TRY(check_message_size(map.size()));
    std::string wire(map.size(), '\0');
    map.write(first_field, reinterpret_cast<std::byte*>(wire.data()));
    return wire;
  });
}

Result<std::string> encode_sequence_example(const NamedTensors& context,
                                            const NamedTensors& feature_lists,
                                            const NamedTensors& step_splits) {
  return guarded([&]() -> Result<std::string> {
    for (const auto& named : step_splits) {
      if (feature_lists.find(named.first) != nullptr) continue;
      return in_feature(named.first,
                        fail(ErrorCode::not_found, 0, "it has step_splits, but no feature list"));
    }
    FeatureMapWriter features;
    FeatureMapWriter lists;
    TW_TRY(features.prepare(context, nullptr));
    TW_TRY(lists.prepare(feature_lists, &step_splits));
    TW_TRY(check_message_size(features.size() + lists.size()));
    std::string wire(features.size() + lists.size(), '\0');
    auto* const out = reinterpret_cast<std::byte*>(wire.data());
    lists.write(feature_lists_field, features.write(first_field, out));
    return wire;
  });
}

}  // namespace tensorwire
