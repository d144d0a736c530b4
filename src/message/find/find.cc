#include <memory>

#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/run_plan.h"
#include "message/find/find_infer.h"
#include "message/find/found.h"
#include "message/find/search.h"
#include "tensorwire/message.h"

namespace tensorwire {
namespace detail::message {

struct RefAccess {
  static TensorRef make(std::shared_ptr<const FoundTensors> found, std::size_t index) {
    TensorRef ref;
    ref.found_ = std::move(found);
    ref.index_ = index;
    return ref;
  }

  /// Calls `of_proto(plan)` or `of_infer(tensor, dtype, options)`. With `own` null, the options are
  /// those of the search, with a message's rule for conversion.
  template <class OfProto, class OfInfer>
  static auto use(const TensorRef& ref, const DecodeOptions* own, OfProto of_proto,
                  OfInfer of_infer) {
    using Outcome = decltype(of_proto(std::declval<Plan&>()));
    const auto run = [&]() -> Outcome {
      if (!ref.found_) return fail(ErrorCode::not_found, 0, "the TensorRef has been moved from");
      const FoundTensors& found = *ref.found_;
      const DecodeOptions& options = own != nullptr ? *own : *found.options;
      const auto conversion = [&](DType dtype) {
        return own != nullptr ? own->convert_to : conversion_in_message(dtype, options.convert_to);
      };
      if (found.protos.empty()) {
        const InferTensor& tensor = found.infer_tensors[ref.index_];
        const auto dtype = tensor.decoded_dtype(conversion(tensor.dtype));
        TW_TRY(dtype);
        return of_infer(tensor, *dtype, options);
      }
      Plan plan(found.protos[ref.index_], options);
      Scan scan;
      TW_TRY(describe(plan, scan));
      TW_TRY(check(plan, scan, conversion(plan.wire_dtype)));
      return of_proto(plan);
    };
    return guarded([&]() -> Outcome {
      Outcome outcome = run();
      if (outcome) return outcome;
      // A KServe path is only a number.
      const bool needs_name = ref.found_ && ref.found_->protos.empty();
      Error error = at_path(needs_name ? ref.path + " \"" + ref.name + '"' : ref.path,
                            std::move(outcome).error());
      error.tensor = ref.name.empty() ? ref.path : ref.name;
      if (ref.found_) error.whose = ref.found_->whose;
      return error;
    });
  }

  // What parse leaves whole in the message takes no memory.
  static bool is_left_in_message(const TensorRef& ref) {
    if (traits(ref.info.dtype).family == Family::opaque) return true;
    return ref.info.external && ref.found_ &&
           (ref.found_->protos.empty() || ref.found_->options->external_data_dir.empty());
  }
};

TensorRef make_ref(std::shared_ptr<const FoundTensors> found, std::size_t index, std::string path,
                   std::string name, TensorInfo info) {
  TensorRef ref = RefAccess::make(std::move(found), index);
  ref.path = std::move(path);
  ref.name = std::move(name);
  ref.info = std::move(info);
  return ref;
}

namespace {

/// What the refs of one search keep alive.
struct Findings {
  std::vector<Bytes> slices;
  DecodeOptions options;
  std::optional<Search> search;
  std::vector<WireTensor> protos;
  std::vector<InferTensor> infer_tensors;
  FoundTensors found;
};

Status find_protos(const std::shared_ptr<Findings>& findings, const Reader& message,
                   const TypePlan& type, std::vector<TensorRef>& refs) {
  const DecodeOptions& options = findings->options;
  Search& search = findings->search.emplace(message, options.limits);
  TW_TRY(search.run(type, [&](const Site& site) -> Result<bool> {
    Plan plan(site.wire, options);
    Scan scan;
    TW_TRY(describe(plan, scan));
    refs.reserve(search.outermost_count());
    TensorRef& ref = refs.emplace_back(RefAccess::make({findings, &findings->found}, refs.size()));
    ref.path = site.path;
    ref.name = name_of(site, scan);
    ref.info = info_of(plan, scan, conversion_in_message(plan.wire_dtype, options.convert_to));
    findings->protos.push_back(site.wire);
    return is_opaque(plan);
  }));
  findings->found.protos = findings->protos;
  return {};
}

Status find_infer_tensors(const std::shared_ptr<Findings>& findings, const Reader& message,
                          const Descriptor& type, std::vector<TensorRef>& refs) {
  InferSearch search{findings->options.limits, findings->infer_tensors};
  TW_TRY(search.run(message, type));
  findings->found.infer_tensors = findings->infer_tensors;
  refs.reserve(search.tensors.size());
  for (const InferTensor& tensor : search.tensors) {
    const auto dtype = conversion_in_message(tensor.dtype, findings->options.convert_to);
    refs.push_back(make_ref({findings, &findings->found}, refs.size(),
                            std::move(search.paths[refs.size()]), tensor.name,
                            tensor.info(dtype.value_or(tensor.dtype))));
  }
  return {};
}

}  // namespace
}  // namespace detail::message

using namespace detail::message;

Result<std::vector<TensorRef>> find_tensors(Input wire, const google::protobuf::Descriptor& type,
                                            const DecodeOptions& options) {
  return guarded([&]() -> Result<std::vector<TensorRef>> {
    const auto findings = std::make_shared<Findings>();
    findings->slices.assign(wire.slices().begin(), wire.slices().end());
    findings->options = options;
    findings->found.slices = findings->slices;
    findings->found.options = &findings->options;
    Reader message;
    TW_TRY(message.open(findings->slices));

    std::vector<TensorRef> refs;
    const Schema schema(type);
    TW_TRY(schema.root() != nullptr ? find_protos(findings, message, *schema.root(), refs)
                                    : find_infer_tensors(findings, message, type, refs));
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
  TW_TRY(decode_to(destination_of(reused), nullptr));
  return {};
}

Result<Shape> TensorRef::decode_to(const detail::Destination& out,
                                   const DecodeOptions* options) const {
  const auto of_proto = [&](Plan& plan) -> Result<Shape> {
    TW_TRY(decode_plan(plan, found_->slices, out));
    return std::move(plan.shape);
  };
  const auto of_infer = [&](const InferTensor& tensor, DType dtype,
                            const DecodeOptions& used) -> Result<Shape> {
    TW_TRY(tensor.decode(dtype, used.limits, found_->slices, out));
    return tensor.shape;
  };
  return emptied_on_failure(out, RefAccess::use(*this, options, of_proto, of_infer));
}

Result<TensorView> TensorRef::view() const {
  return RefAccess::use(
      *this, nullptr, [](const Plan& plan) { return view_plan(plan); },
      [](const InferTensor& tensor, DType dtype, const auto&) { return tensor.view(dtype); });
}

Result<SharedTensor> TensorRef::map() const {
  const auto of_infer = [](const InferTensor& tensor, DType dtype,
                           const DecodeOptions& options) -> Result<SharedTensor> {
    Tensor decoded;
    TW_TRY(tensor.decode(dtype, options.limits, {}, destination_of(decoded)));
    return SharedTensor(std::move(decoded));
  };
  return RefAccess::use(*this, nullptr, [](Plan& plan) { return map_plan(plan); }, of_infer);
}

Result<void> check_limits(std::span<const TensorRef> tensors, const Limits& limits) {
  Budget budget(limits);
  Allowance allowance(limits);  // No message has tensors of both kinds.
  for (const TensorRef& ref : tensors) {
    if (RefAccess::is_left_in_message(ref)) continue;
    TW_TRY(RefAccess::use(
        ref, nullptr, [&](const Plan& plan) { return budget.charge(plan); },
        [&](const InferTensor& tensor, DType dtype, const auto&) {
          return tensor.charge(dtype, allowance);
        }));
  }
  return {};
}

}  // namespace tensorwire
