#include <string>

#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "grpc/predict/parts.h"
#include "grpc/predict/protocol.h"
#include "grpc/transport/responder.h"
#include "tensorwire/tensor_set.h"

namespace tensorwire::detail::rpc {
namespace {

Status write_entry(const PredictFields& fields, std::string_view name, const SharedTensor& tensor,
                   const EncodeOptions& options, Outgoing& message) {
  const DType dtype = tensor.dtype();
  const auto payload = ValueWriter::size(tensor.view(), rules_of(Dialect::tensorflow),
                                         form_of(options.encoding, dtype),
                                         conversion_in_message(dtype, options.convert_to));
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
      return in_context(key_path(fields.tensors_name, name), std::move(added).error());
    }
  }
  return {};
}

}  // namespace

Status Predict::write(const Request& request, const EncodeOptions& options, Outgoing& message) {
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
  if (const auto& wishes = request.request_options) {
    append_options(after, request_options_field, *wishes);
  }
  return message.add(after);
}

void Predict::complete(const Request& request, Response& response) {
  if (response.model == ModelSpec()) response.model = request.model;
}

Status Predict::keep_wanted(const Request& request, Response& response) {
  return keep_outputs(request.output_filter, "output_filter", response.outputs);
}

Status Predict::write_reply(const Request& /*request*/, const Response& response,
                            const EncodeOptions& options, Outgoing& message) {
  TW_TRY(write_entries(response_fields, response.outputs, options, message));
  std::string after;
  TW_TRY(append_model(after, response_fields.model, response.model));
  return message.add(after);
}

}  // namespace tensorwire::detail::rpc
