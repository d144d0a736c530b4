#include <google/protobuf/text_format.h>

#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/run_plan.h"
#include "codec/tensor_proto/decode/stored_values.h"
#include "formats/graph_def/graph_def.h"
#include "message/find/search.h"
#include "model/sources/sources.h"
#include "model/tasks.h"
#include "tensorwire/message.h"

namespace tensorwire::detail::model {
namespace {

// A message, and all that its tensors point into.
struct OpenMessage {
  MessageInput input;
  DecodeOptions options;
  std::optional<Search> search{};

  Bytes wire() const { return input.image.bytes(); }
};

class ProtoValues final : public Values {
 public:
  ProtoValues(std::shared_ptr<const OpenMessage> message, const WireTensor& wire)
      : message_(std::move(message)), wire_(wire) {}

  Status charge(DType dtype, Allowance& allowance) const override {
    return with_plan(dtype, MessageImage::Reading::copy, [&](const Plan& plan) -> Status {
      const Charged tensor{plan.dtype, plan.shape, plan.runs.offset};
      TW_TRY(allowance.take_decoded(tensor, plan.decoded_bytes));
      return allowance.take_fill(tensor, Budget::true_fill(plan));
    });
  }

  Status read(DType dtype, const Destination& destination, unsigned threads) const override {
    return with_plan(dtype, MessageImage::Reading::copy, [&](Plan& plan) -> Status {
      if (!plan.is_stored_array()) return decode_plan(plan, {}, destination);
      return with_stored_values(plan, [&](const StoredArray& array) {
        return write_numbers(destination, dtype, plan.shape, [&](const Placement& to) {
          return read_in_parts(array, dtype, to, threads);
        });
      });
    });
  }

  std::optional<SharedTensor> map() const override {
    std::optional<SharedTensor> tensor;
    // Whatever stops the mapping, reading either works or gives the cause.
    static_cast<void>(
        with_plan(std::nullopt, MessageImage::Reading::in_place, [&](const Plan& plan) {
          if (!plan.is_stored_array()) return Status();
          auto mapped =
              with_stored_values(plan, [](const StoredArray& array) { return array.map(); });
          if (mapped && mapped->is_mapped()) tensor = std::move(*mapped);
          return Status();
        }));
    return tensor;
  }

 private:
  template <class Use>
  Status with_plan(std::optional<DType> dtype, MessageImage::Reading reading, Use use) const {
    Plan plan(wire_, message_->options);
    Scan scan;
    TW_TRY(describe(plan, scan));
    if (reading == MessageImage::Reading::in_place && !plan.is_stored_array()) return {};
    Memory fetched;
    TW_TRY(message_->input.image.attach(plan, fetched, reading));
    TW_TRY(check(plan, scan, dtype));
    return use(plan);
  }

  std::shared_ptr<const OpenMessage> message_;
  WireTensor wire_;
};

// Tensors whose dtype or shape is bad are kept, as bad ones. Bytes that are not protobuf are not.
Status add_tensor_protos(Document& document, const std::shared_ptr<OpenMessage>& message,
                         const TypePlan& type, std::vector<MessageImage::Range>& ranges) {
  const DecodeOptions& options = message->options;
  Search& search = message->search.emplace(Reader(message->wire()), options.limits);
  return search.run(type, [&](const Site& site) -> Result<bool> {
    Plan plan(site.wire, options);
    Scan scan;
    Status described = describe(plan, scan);
    const bool is_whole_file = site.path == root_path;
    if (!described && (is_whole_file || described.error().code != ErrorCode::invalid_tensor)) {
      return described.error();
    }
    WeightEntry entry{path_within(message->input.path_prefix, site.path), name_of(site, scan), {}};
    const Document::Origin origin = message->input.origin(site.wire.rules->dialect);
    if (!described) {
      TW_TRY(document.add(std::move(entry), std::move(described).error(), origin));
      return false;
    }
    entry.info = info_of(plan, scan, conversion_of_kind(plan.wire_dtype, options.convert_to));
    ValuesPointer values;
    if (!is_opaque(plan)) {
      values = std::make_unique<ProtoValues>(message, site.wire);
      if (const auto range = MessageImage::values_of(plan); range.begin != range.end)
        ranges.push_back(range);
    }
    TW_TRY(document.add(std::move(entry), std::move(values), origin));
    return is_opaque(plan);
  });
}

// KServe's tensors are no TensorProtos, and find_tensors knows how to read them.
Status add_other_tensors(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const auto refs =
      find_tensors(message->wire(), *message->input.identity.type.descriptor, message->options);
  TW_TRY(refs);
  for (const TensorRef& ref : *refs) {
    const std::size_t table = decoded_size(DType::string, ref.info.shape.element_count());
    const MadeValues::Size size{ref.info.shape,
                                ref.info.decoded_size - std::min(table, ref.info.decoded_size)};
    const auto make = [message, ref](DType dtype) {
      DecodeOptions options = message->options;
      options.convert_to = dtype;
      return ref.decode(options);
    };
    // One in shared memory has no values in the message.
    TW_TRY(document.add(
        {path_within(message->input.path_prefix, ref.path), ref.name, ref.info},
        ref.info.external ? nullptr : ValuesPointer(std::make_unique<MadeValues>(size, make)),
        message->input.origin()));
  }
  return {};
}

Status add_all(Document& document, const std::shared_ptr<OpenMessage>& message) {
  MessageInput& input = message->input;
  const Schema schema(*input.identity.type.descriptor);
  for (const std::size_t first = document.size();; document.truncate(first)) {
    std::vector<MessageImage::Range> values;
    Status searched = schema.root() == nullptr
                          ? Status()
                          : add_tensor_protos(document, message, *schema.root(), values);
    // The zeros of a gap may be what failed. And protobuf needs every byte to judge any damage.
    if (!searched || !input.identity.fit.damage.empty()) values.clear();
    const auto changed = input.image.close_gaps_outside(std::move(values));
    TW_TRY(changed);
    if (!*changed) {
      return searched && document.size() == first ? add_other_tensors(document, message) : searched;
    }
    input.identity.fit = measure_fit(as_chars(message->wire()), input.identity.type);
  }
}

std::unique_ptr<Message> parsed_by_protobuf(const MessageInput& input) {
  auto message = input.schemas->new_message(input.identity.type);
  const Bytes wire = input.image.bytes();
  if (!message->ParsePartialFromArray(wire.data(), static_cast<int>(wire.size()))) message.reset();
  return message;
}

Result<std::string> text_of(const MessageInput& input) {
  const auto message = parsed_by_protobuf(input);
  std::string text;
  if (message != nullptr && google::protobuf::TextFormat::PrintToString(*message, &text))
    return text;
  return fail(ErrorCode::malformed, 0, "protobuf cannot parse it");
}

Status add_sound_message(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const WireFit& fit = message->input.identity.fit;
  if (fit.truncated)
    return fail(ErrorCode::malformed, fit.damage_offset, "it is truncated: ", fit.damage);
  TW_TRY(add_all(document, message));
  // The search skips what leads to no tensor, and would pass damage there in silence.
  if (fit.damage.empty() || parsed_by_protobuf(message->input) != nullptr) return {};
  return fail(ErrorCode::malformed, fit.damage_offset, "it is damaged: ", fit.damage);
}

}  // namespace

std::string path_within(std::string_view prefix, std::string_view path) {
  if (prefix.empty() || path == root_path) return std::string(prefix.empty() ? path : prefix);
  return std::string(prefix).append(".").append(path);
}

Status add_message(Document& document, MessageInput opened) {
  const auto message =
      std::make_shared<OpenMessage>(OpenMessage{std::move(opened), document.options()});
  const MessageInput& input = message->input;
  const Identity& identity = input.identity;
  const auto hint = [&] {
    return better_type_hint(as_chars(message->wire()), identity, *input.schemas);
  };
  document.kind = identity.type.name;
  document.text = [message] { return text_of(message->input); };

  const std::size_t first = document.size();
  Status sound = add_sound_message(document, message);
  if (sound && identity.type.name == "tensorflow.Example")
    sound = add_features(document, input, message);
  if (!sound) {
    Error error = std::move(sound).error();
    if (input.type_is_stated) error.message += hint();
    return document.placed(std::move(error), input.origin().places);
  }
  TW_TRY(add_onnx_extras(document, first, input, message));
  if (identity.type.name == "tensorflow.GraphDef") {
    auto metadata = read_graph_metadata(Reader(message->wire()));
    if (metadata) document.metadata = std::move(*metadata);
  }
  const bool all_bad = document.size() == first || document.is_bad(first);
  if (all_bad && identity.fit.oddities != 0 && !identity.fit.is_plausible()) {
    document.notes.push_back("warning: the file has fields that " + printable(document.kind) +
                             " does not" + hint());
  }
  return {};
}

}  // namespace tensorwire::detail::model
