#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#include "codec/example/feature.h"
#include "codec/packed/varint_run.h"
#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "core/dtype_traits.h"
#include "core/text.h"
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

// One entry of the map: sized first, then written.
class FeatureWriter {
 public:
  FeatureWriter(std::string_view name, const TensorView& tensor) : name_(name), values_(&tensor) {}

  Status prepare() {
    if (!is_utf8(name_)) return fail(ErrorCode::invalid_tensor, 0, "expected a name in UTF-8");
    TW_TRY(choose_list());
    if (kind_ == ListKind::bytes) {
      const Strings strings = *values_->strings();
      for (const std::string_view text : strings)
        list_size_ += field_size(first_field, text.size());
      return {};
    }
    const Bytes bytes = values_->bytes();
    run_size_ = kind_ == ListKind::floats
                    ? bytes.size()
                    : VarintEncoder(values_->dtype()).size(bytes.data(), count());
    list_size_ = run_size_ == 0 ? 0 : field_size(first_field, run_size_);
    return {};
  }

  std::size_t size() const { return field_size(first_field, entry_size()); }

  std::byte* write(std::byte* out) const {
    out = put_bytes_field(put_field_start(out, first_field, entry_size()), first_field, name_);
    out = put_field_start(out, feature_field, feature_size());
    out = put_field_start(out, static_cast<std::uint32_t>(kind_), list_size_);
    if (kind_ == ListKind::bytes) {
      const Strings strings = *values_->strings();
      for (const std::string_view text : strings) out = put_bytes_field(out, first_field, text);
      return out;
    }
    if (run_size_ == 0) return out;
    out = put_field_start(out, first_field, run_size_);
    const Bytes bytes = values_->bytes();
    if (kind_ == ListKind::floats) return std::ranges::copy(bytes, out).out;
    return out + VarintEncoder(values_->dtype()).encode(bytes.data(), count(), out, run_size_);
  }

 private:
  std::size_t count() const { return values_->bytes().size() / traits(values_->dtype()).size; }
  std::size_t feature_size() const { return field_size(first_field, list_size_); }
  std::size_t entry_size() const {
    return field_size(first_field, name_.size()) + field_size(feature_field, feature_size());
  }

  Status choose_list() {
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
  std::size_t run_size_ = 0;
  std::size_t list_size_ = 0;
};

}  // namespace
}  // namespace detail::codec

using namespace detail::codec;

Result<std::string> encode_example(const NamedTensors& features) {
  return guarded([&]() -> Result<std::string> {
    std::vector<FeatureWriter> writers;
    writers.reserve(features.size());
    std::size_t size = 0;
    for (const auto& [name, tensor] : features) {
      FeatureWriter& writer = writers.emplace_back(name, tensor.view());
      if (auto prepared = writer.prepare(); !prepared) {
        return in_feature(name, std::move(prepared).error());
      }
      size += writer.size();
    }
    TW_TRY(check_message_size(field_size(first_field, size)));
    std::string wire(field_size(first_field, size), '\0');
    auto* out = reinterpret_cast<std::byte*>(wire.data());
    out = put_field_start(out, first_field, size);
    for (const FeatureWriter& writer : writers) out = writer.write(out);
    return wire;
  });
}

}  // namespace tensorwire
