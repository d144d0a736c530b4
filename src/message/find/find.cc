#include <memory>

#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/run_plan.h"
#include "message/find/search.h"
#include "tensorwire/message.h"

namespace tensorwire {
namespace detail {

struct FoundTensors {
  std::vector<Bytes> slices;
  DecodeOptions options;
  std::optional<Search> search;
  std::vector<WireTensor> tensors;
};

struct RefAccess {
  static TensorRef make(std::shared_ptr<const FoundTensors> found, std::size_t index) {
    TensorRef ref;
    ref.found_ = std::move(found);
    ref.index_ = index;
    return ref;
  }

  // With `options` null, by the options of the search and a message's rule for conversion.
  static Result<Plan> plan(const TensorRef& ref, const DecodeOptions* options) {
    if (!ref.found_) return fail(ErrorCode::not_found, 0, "the TensorRef has been moved from");
    const FoundTensors& found = *ref.found_;
    Plan plan(found.tensors[ref.index_], options != nullptr ? *options : found.options);
    Scan scan;
    TW_TRY(describe(plan, scan));
    TW_TRY(check(plan, scan,
                 options != nullptr
                     ? options->convert_to
                     : conversion_in_message(plan.wire_dtype, found.options.convert_to)));
    return plan;
  }

  // What parse leaves whole in the message takes no memory.
  static bool is_left_in_message(const TensorRef& ref) {
    return traits(ref.info.dtype).family == Family::opaque ||
           (ref.info.external && ref.found_ && ref.found_->options.external_data_dir.empty());
  }
};

namespace {

template <class Use>
auto with_ref_plan(const TensorRef& ref, const DecodeOptions* options, Use use) {
  return guarded([&]() -> decltype(use(std::declval<Plan&>())) {
    auto plan = RefAccess::plan(ref, options);
    if (!plan) return at_path(ref.path, std::move(plan).error());
    auto result = use(*plan);
    if (!result) return at_path(ref.path, std::move(result).error());
    return result;
  });
}

Result<Tensor> decode_ref(const TensorRef& ref, const DecodeOptions* options) {
  return with_ref_plan(ref, options, [](Plan& plan) -> Result<Tensor> {
    Tensor tensor;
    TW_TRY(decode_plan(plan, {}, destination_of(tensor)));
    return tensor;
  });
}

}  // namespace
}  // namespace detail

using detail::Plan;

Result<std::vector<TensorRef>> find_tensors(Input wire, const google::protobuf::Descriptor& type,
                                            const DecodeOptions& options) {
  return detail::guarded([&]() -> Result<std::vector<TensorRef>> {
    const auto found = std::make_shared<detail::FoundTensors>();
    found->slices.assign(wire.slices().begin(), wire.slices().end());
    found->options = options;
    detail::Reader message;
    TW_TRY(message.open(found->slices));

    std::vector<TensorRef> refs;
    const detail::Schema schema(type);
    if (schema.root() == nullptr) return refs;
    detail::Search& search = found->search.emplace(message, options.limits);
    TW_TRY(search.run(*schema.root(), [&](const detail::Site& site) -> Result<bool> {
      Plan plan(site.wire, options);
      detail::Scan scan;
      TW_TRY(describe(plan, scan));
      refs.reserve(search.outermost_count());
      TensorRef& ref = refs.emplace_back(detail::RefAccess::make(found, refs.size()));
      ref.path = site.path;
      ref.name = name_of(site, scan);
      ref.info =
          info_of(plan, scan, detail::conversion_in_message(plan.wire_dtype, options.convert_to));
      found->tensors.push_back(site.wire);
      return is_opaque(plan);
    }));
    return refs;
  });
}

Result<Tensor> TensorRef::decode() const { return detail::decode_ref(*this, nullptr); }

Result<Tensor> TensorRef::decode(const DecodeOptions& options) const {
  return detail::decode_ref(*this, &options);
}

Result<void> TensorRef::decode_into(Tensor& reused) const {
  TW_TRY(decode_to(destination_of(reused), nullptr));
  return {};
}

Result<Shape> TensorRef::decode_to(const detail::Destination& out,
                                   const DecodeOptions* options) const {
  return emptied_on_failure(out,
                            detail::with_ref_plan(*this, options, [&](Plan& plan) -> Result<Shape> {
                              TW_TRY(decode_plan(plan, found_->slices, out));
                              return std::move(plan.shape);
                            }));
}

Result<TensorView> TensorRef::view() const {
  return detail::with_ref_plan(*this, nullptr, [](const Plan& plan) { return view_plan(plan); });
}

Result<SharedTensor> TensorRef::map() const {
  return detail::with_ref_plan(*this, nullptr, [](Plan& plan) { return map_plan(plan); });
}

Result<void> check_limits(std::span<const TensorRef> tensors, const Limits& limits) {
  detail::Budget budget(limits);
  for (const TensorRef& ref : tensors) {
    if (detail::RefAccess::is_left_in_message(ref)) continue;
    TW_TRY(
        detail::with_ref_plan(ref, nullptr, [&](const Plan& plan) { return budget.charge(plan); }));
  }
  return {};
}

}  // namespace tensorwire
