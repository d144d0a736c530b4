#include <string>

#include "codec/requests/outgoing.h"
#include "codec/requests/predict_parts.h"
#include "codec/requests/received.h"
#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"

// TensorFlow Serving's messages, as in proto/tensorwire/serving.proto. parse and serialize give the
// same results, but their way through generated messages and paths adds a fifth to a small call.
namespace tensorwire::detail::codec {
namespace {

/// Where a request or a response has its parts.
struct PredictFields {
  std::uint32_t model;
  std::uint32_t tensors;
  std::string_view tensors_name;
};

constexpr PredictFields request_fields{.model = 1, .tensors = 2, .tensors_name = "inputs"};
constexpr PredictFields response_fields{.model = 2, .tensors = 1, .tensors_name = "outputs"};
constexpr std::uint32_t output_filter_field = 3;
constexpr std::uint32_t streamed_options_field = 5;
constexpr std::uint32_t client_id_field = 6;
constexpr std::uint32_t request_options_field = 7;

/// An entry of the map of tensors.
struct TensorEntry {
  std::string name;
  std::size_t first_piece = 0;
  std::size_t piece_count = 0;
};

Status plan_entry(const WireTensor& wire, Received& received) {
  Plan& plan = received.protos.emplace_back(wire, received.options()).plan;
  Scan scan;
  TW_TRY(describe(plan, scan));
  return check(plan, scan, conversion_in_message(plan.wire_dtype, received.options().convert_to));
}

// The last entry of a name wins, and the others need only be protobuf.
Status plan_entries(std::vector<TensorEntry>& entries, int depth_left, Received& received) {
  std::vector<bool> replaced;
  if (entries.size() > 1) {
    std::vector<std::string_view> names;
    names.reserve(entries.size());
    for (const TensorEntry& entry : entries) names.emplace_back(entry.name);
    replaced = replaced_among(names);
  }
  received.protos.reserve(entries.size());
  received.keys.reserve(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    TensorEntry& entry = entries[i];
    const WireTensor wire{{&received.pieces[entry.first_piece], entry.piece_count},
                          &rules_of(Dialect::tensorflow),
                          depth_left};
    const bool is_replaced = !replaced.empty() && replaced[i];
    Status planned = is_replaced ? check_well_formed(wire) : plan_entry(wire, received);
    if (planned && is_replaced) continue;
    received.keys.push_back(std::move(entry.name));
    if (!planned) return received.about(received.keys.size() - 1, std::move(planned).error());
  }
  return {};
}

// `read_other(field)` is given the fields that only a request has.
template <class ReadOther>
Status read_predict(Received& received, const PredictFields& fields, ModelSpec& model,
                    ReadOther read_other) {
  received.map_name = fields.tensors_name;
  const int depth = depth_allowed(received.options().limits);
  Allowance allowance(received.options().limits);
  std::vector<TensorEntry> entries;
  const auto read_entry = [&](const Field& whole) {
    TensorEntry& entry = entries.emplace_back();
    entry.first_piece = received.pieces.size();
    return read_named_entry(whole, depth - 1, entry.name, [&](const Reader& piece) {
      received.pieces.push_back(piece);
      ++entry.piece_count;
      return allowance.take_tensor(whole.offset);
    });
  };

  Reader message;
  TW_TRY(message.open(received.source.slices));
  TW_TRY(for_each_field(message, depth, [&](const Field& field) -> Status {
    if (field.type != WireType::bytes) return {};
    if (field.number == fields.tensors) return within(fields.tensors_name, read_entry(field));
    if (field.number != fields.model) return read_other(field);
    return within("model_spec", merge_model(field.value, depth - 1, model));
  }));
  return plan_entries(entries, depth - 2, received);
}

Status write_entry(const PredictFields& fields, std::string_view name, const SharedTensor& tensor,
                   const EncodeOptions& options, Outgoing& message) {
  const DType dtype = tensor.dtype();
  const auto payload =
      ValueWriter::size(tensor.view(), rules_of(Dialect::tensorflow),
                        form_of(options.encoding, dtype), target_in_message(dtype, options));
  TW_TRY(payload);
  const Extras none;
  TensorWriter writer(*payload, none);

  // The padding depends on the widths of the lengths before it, so those allow for the most.
  const std::size_t largest = writer.largest_size(options.align);
  const std::size_t value_width = varint_size(largest);
  const std::size_t entry_head =
      field_size(map_key_field, name.size()) + tag_size(map_value_field) + value_width;
  const std::size_t entry_width = varint_size(entry_head + largest);
  const std::size_t head = tag_size(fields.tensors) + entry_width + entry_head;
  if (options.align) writer.align_at(message.size() + head);
  TW_TRY(message.grow(head + writer.size()));

  std::byte* at = put_tag(message.out().extend(head), fields.tensors, WireType::bytes);
  at = put_varint(at, entry_head + writer.size(), entry_width);
  at = put_bytes_field(at, map_key_field, name);
  put_varint(put_tag(at, map_value_field, WireType::bytes), writer.size(), value_width);
  writer.write(message.out(), tensor.owner());
  return {};
}

Status write_entries(const PredictFields& fields, const NamedTensors& tensors,
                     const EncodeOptions& options, Outgoing& message) {
  for (const auto& [name, tensor] : tensors) {
    TW_TRY(check_text("the tensor name", name));
    if (Status added = write_entry(fields, name, tensor, options, message); !added) {
      Error error = std::move(added).error();
      error.tensor = name;
      return in_context(entry_path(fields.tensors_name, name), std::move(error));
    }
  }
  return {};
}

}  // namespace

Status read_message(Received& received, PredictRequest& request) {
  const Limits& limits = received.options().limits;
  Allowance entries(limits);
  const auto merge = [&](const Field& field, auto& into) {
    if (!into) into.emplace();
    return merge_options(field.value, depth_allowed(limits) - 1, entries, *into);
  };
  return read_predict(received, request_fields, request.model, [&](const Field& field) -> Status {
    switch (field.number) {
      case output_filter_field:
        TW_TRY(within("output_filter", entries.take_tensor(field.offset)));
        return within("output_filter", read_utf8(field, request.output_filter.emplace_back()));
      case streamed_options_field:
        return within("predict_streamed_options", merge(field, request.predict_streamed_options));
      case client_id_field: request.client_id = field.value.to_string(); return {};
      case request_options_field:
        return within("request_options", merge(field, request.request_options));
      default: return {};
    }
  });
}

Status read_message(Received& received, PredictResponse& response) {
  return read_predict(received, response_fields, response.model,
                      [](const Field&) { return Status(); });
}

Status write_message(const PredictRequest& request, const EncodeOptions& options,
                     Outgoing& message) {
  std::string before;
  TW_TRY(append_model(before, request_fields.model, request.model));
  TW_TRY(message.add(before));
  TW_TRY(write_entries(request_fields, request.inputs, options, message));

  std::string after;
  for (const std::string& name : request.output_filter) {
    TW_TRY(append_text(after, output_filter_field, "the output name", name));
  }
  if (const auto& streamed = request.predict_streamed_options) {
    TW_TRY(append_options(after, streamed_options_field, *streamed));
  }
  if (request.client_id) append_bytes_field(after, client_id_field, *request.client_id);
  if (const auto& optional_fields = request.request_options) {
    append_options(after, request_options_field, *optional_fields);
  }
  return message.add(after);
}

Status write_message(const PredictResponse& response, const EncodeOptions& options,
                     Outgoing& message) {
  TW_TRY(write_entries(response_fields, response.outputs, options, message));
  std::string after;
  TW_TRY(append_model(after, response_fields.model, response.model));
  return message.add(after);
}

}  // namespace tensorwire::detail::codec
