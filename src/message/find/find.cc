#include <deque>
#include <memory>

#include "codec/unread/proto_tensor.h"
#include "message/find/ref_access.h"
#include "message/find/search.h"
#include "tensorwire/message.h"

namespace tensorwire {
namespace detail::message {

template <class Use>
auto RefAccess::use(const TensorRef& ref, const DecodeOptions* own, Use use) {
  using Outcome = std::invoke_result_t<Use, const UnreadTensor&, Reading, const DecodeOptions&>;
  const auto run = [&]() -> Outcome {
    const DecodeOptions& options = own != nullptr ? *own : *ref.source_->options;
    const auto reading = [&](DType dtype) {
      const auto to =
          own != nullptr ? own->convert_to : conversion_in_message(dtype, options.convert_to);
      return Reading{to.value_or(dtype), options.out_of_range};
    };
    if (ref.infer_ != nullptr) {
      InferTensor tensor = *ref.infer_;
      tensor.lenient = options.lenient;
      return use(tensor, reading(tensor.dtype), options);
    }
    ProtoTensor tensor(*ref.proto_, options);
    Scan scan;
    TW_TRY(describe(tensor.plan, scan));
    const Reading wanted = reading(tensor.plan.wire_dtype);
    TW_TRY(check(tensor.plan, scan, wanted.dtype));
    return use(tensor, wanted, options);
  };
  return guarded([&]() -> Outcome {
    if (!ref.source_) return fail(ErrorCode::not_found, 0, "the TensorRef has been moved from");
    Outcome outcome = run();
    if (outcome) return outcome;
    // A KServe path is only a number, so the name goes with it.
    Error error = at_path(ref.infer_ != nullptr ? ref.path + " \"" + ref.name + '"' : ref.path,
                          ref.name.empty() ? ref.path : ref.name, std::move(outcome).error());
    error.whose = ref.source_->whose;
    return error;
  });
}

bool RefAccess::is_left_in_message(const TensorRef& ref) {
  if (traits(ref.info.dtype).family == Family::opaque) return true;
  return ref.info.external && ref.source_ &&
         (ref.infer_ != nullptr || ref.source_->options->external_data_dir.empty());
}

namespace {

/// One search, and all that its refs point to.
struct Findings {
  Findings(const Input& wire, DecodeOptions own_options)
      : slices(wire.slices().begin(), wire.slices().end()), options(std::move(own_options)) {}

  std::vector<Bytes> slices;
  DecodeOptions options;
  WireSource source{slices, &options};
  std::optional<Search> search;
  std::deque<WireTensor> protos;
  std::deque<std::vector<InferTensor>> infer_messages;
};

Status list_refs(const std::shared_ptr<Findings>& found, const Reader& message,
                 const TypePlan& type, std::vector<TensorRef>& refs) {
  const DecodeOptions& options = found->options;
  const std::shared_ptr<const WireSource> source(found, &found->source);
  Search& search = found->search.emplace(message, options.limits);
  const auto add_proto = [&](const Site& site) -> Result<bool> {
    Plan plan(site.wire, options);
    Scan scan;
    TW_TRY(describe(plan, scan));
    refs.reserve(search.outermost_count());
    refs.push_back(RefAccess::make(
        source, &found->protos.emplace_back(site.wire), nullptr, std::string(site.path),
        name_of(site, scan),
        info_of(plan, scan, conversion_in_message(plan.wire_dtype, options.convert_to))));
    return is_opaque(plan);
  };
  const auto add_infer = [&](const Site& site) -> Status {
    const InferFields& fields = *site.type->infer;
    std::vector<InferTensor>& tensors = found->infer_messages.emplace_back();
    TW_TRY(scan_infer_message(site.wire.pieces, fields, site.wire.depth_left, tensors));
    const std::string holder = site.path == root_path ? "" : std::string(site.path) + '.';
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      // The walk has counted the holder's path once, and each further tensor repeats it.
      TW_TRY(search.allowance().take_text(holder.size(), site.wire.offset()));
      refs.push_back(RefAccess::make(source, nullptr, &tensors[i],
                                     holder + infer_tensor_path(fields, i), tensors[i].name,
                                     tensors[i].info(options.convert_to)));
    }
    return {};
  };
  return search.run(type, add_proto, add_infer);
}

Status charge_refs(std::span<const TensorRef> refs, const Limits& limits, bool exact) {
  Allowance allowance(limits);
  const auto charge_one = [&](const UnreadTensor& tensor, Reading reading, auto&) -> Status {
    auto cost = tensor.cost(reading.dtype);
    TW_TRY(cost);
    if (exact) cost->fill = tensor.exact_fill(*cost, reading.dtype);
    return charge(tensor, reading.dtype, *cost, allowance);
  };
  for (const TensorRef& ref : refs) {
    if (!RefAccess::is_left_in_message(ref)) TW_TRY(RefAccess::use(ref, nullptr, charge_one));
  }
  return {};
}

}  // namespace
}  // namespace detail::message

using namespace detail::message;

Result<std::vector<TensorRef>> find_tensors(Input wire, const google::protobuf::Descriptor& type,
                                            const DecodeOptions& options) {
  return guarded([&]() -> Result<std::vector<TensorRef>> {
    const auto found = std::make_shared<Findings>(wire, options);
    Reader message;
    TW_TRY(message.open(found->slices));
    std::vector<TensorRef> refs;
    const Schema schema(type);
    if (schema.root() != nullptr) TW_TRY(list_refs(found, message, *schema.root(), refs));
    return refs;
  });
}

Result<Tensor> TensorRef::decode() const {
  Tensor tensor;
  TW_TRY(decode_into(tensor));
  return tensor;
}

Result<Tensor> TensorRef::decode(const DecodeOptions& options) const {
  Tensor tensor;
  TW_TRY(decode_into(tensor, options));
  return tensor;
}

Result<void> TensorRef::decode_into(Tensor& reused) const {
  TW_TRY(decode_to(detail::destination_of(reused), nullptr));
  return {};
}

Result<Shape> TensorRef::decode_to(const detail::Destination& out,
                                   const DecodeOptions* options) const {
  const auto read = [&](const UnreadTensor& tensor, Reading reading,
                        const DecodeOptions& used) -> Result<Shape> {
    TW_TRY(read_one(tensor, reading, Allowance(used.limits), out, source_->slices));
    if (out.kind == detail::Destination::Kind::tensor) {
      TensorAccess::whose(TensorAccess::view(*static_cast<Tensor*>(out.object))) = source_->whose;
    }
    return tensor.shape();
  };
  return emptied_on_failure(out, RefAccess::use(*this, options, read));
}

Result<TensorView> TensorRef::view() const {
  const auto point = [&](const UnreadTensor& tensor, Reading reading, auto&) -> Result<TensorView> {
    if (proto_ != nullptr && info.external && tensor.shape().element_count() != 0) {
      return fail(ErrorCode::not_viewable, proto_->offset(),
                  "the values are in another file; decode the tensor instead");
    }
    const auto mapped = tensor.map(reading);
    TW_TRY(mapped);
    TensorView view = mapped->view();
    TensorAccess::whose(view) = source_->whose;
    return view;
  };
  return RefAccess::use(*this, nullptr, point);
}

Result<SharedTensor> TensorRef::map() const {
  if (info.external) {
    // Whatever stops the mapping, decoding either works or gives the cause.
    auto mapped = RefAccess::use(*this, nullptr, [](const auto& tensor, Reading reading, auto&) {
      return tensor.map(reading);
    });
    if (mapped && mapped->is_mapped()) return mapped;
  }
  auto decoded = decode();
  TW_TRY(decoded);
  return SharedTensor(std::move(*decoded));
}

Result<void> check_limits(std::span<const TensorRef> tensors, const Limits& limits) {
  // The exact figures take a pass over the values, so they are found only if the bounds fail.
  Status charged = charge_refs(tensors, limits, false);
  const bool may_fit = !charged && charged.error().option == Option::max_fill_bytes;
  return may_fit ? charge_refs(tensors, limits, true) : charged;
}

}  // namespace tensorwire
