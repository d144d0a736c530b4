#include <optional>
#include <utility>

#include "codec/elements/cast.h"
#include "core/text.h"
#include "grpc/infer/protocol.h"

namespace tensorwire::detail::rpc {
namespace {

Status merge_parameter(const Reader& message, int depth_left,
                       std::optional<InferParameter>& value) {
  return for_each_field(message, depth_left, [&](const Field& field) -> Status {
    if (field.is(bool_param, WireType::varint)) {
      value.emplace(field.varint != 0);
    } else if (field.is(int64_param, WireType::varint)) {
      value.emplace(static_cast<std::int64_t>(field.varint));
    } else if (field.is(uint64_param, WireType::varint)) {
      value.emplace(field.varint);
    } else if (field.is(double_param, WireType::fixed64)) {
      double number = 0;
      field.value.copy_to(reinterpret_cast<std::byte*>(&number));
      value.emplace(number);
    } else if (field.is(string_param, WireType::bytes)) {
      return read_utf8(field, std::get<std::string>(value.emplace(std::string())));
    }
    return {};
  });
}

}  // namespace

template <class Message>
Status InferReader::read_message(std::span<const Bytes> slices, const InferFields& fields,
                                 Message& message, TensorParameters& of_tensors) {
  fields_ = &fields;
  found_.slices = slices;
  Reader whole;
  TW_TRY(whole.open(slices));
  TW_TRY(for_each_field(whole, depth_, [&](const Field& field) -> Status {
    if (field.type != WireType::bytes) return {};
    switch (field.number) {
      case infer_model_field: return within("model_name", read_utf8(field, message.model));
      case infer_version_field: return within("model_version", read_utf8(field, message.version));
      case infer_id_field: return within("id", read_utf8(field, message.id));
      case infer_message_parameters_field:
        return within("parameters", read_parameter(field, depth_ - 1, message.parameters));
      case requested_outputs_field:
        if constexpr (std::same_as<Message, InferRequest>) {
          return within("outputs", read_requested_output(field, message));
        }
        return {};
      default: return {};
    }
  }));
  TW_TRY(scan_infer_message({&whole, 1}, fields, depth_, options().limits.max_tensors, tensors_));
  found_.infer_tensors = tensors_;
  return check_tensors(of_tensors);
}

Status InferReader::read(std::span<const Bytes> slices, InferRequest& request) {
  return read_message(slices, infer_request_fields, request, request.input_parameters);
}

Status InferReader::read(std::span<const Bytes> slices, InferResponse& response) {
  return read_message(slices, infer_response_fields, response, response.output_parameters);
}

// One of a kind that we do not know is left out.
Status InferReader::read_parameter(const Field& entry, int depth_left,
                                   InferParameters& parameters) {
  TW_TRY(check_room(parameter_count_++, options().limits, entry));
  std::string key;
  std::optional<InferParameter> value;
  TW_TRY(read_named_entry(entry, depth_left, key, [&](const Reader& piece) {
    return merge_parameter(piece, depth_left - 1, value);
  }));
  if (value) {
    parameters.insert_or_assign(std::move(key), std::move(*value));
  } else {
    parameters.erase(key);
  }
  return {};
}

Status InferReader::read_requested_output(const Field& whole, InferRequest& request) {
  TW_TRY(check_room(request.outputs.size(), options().limits, whole));
  std::string& output = request.outputs.emplace_back();
  InferParameters parameters;
  TW_TRY(for_each_field(whole.value, depth_ - 1, [&](const Field& field) -> Status {
    if (field.is(requested_name_field, WireType::bytes)) return read_utf8(field, output);
    if (!field.is(requested_parameters_field, WireType::bytes)) return {};
    return read_parameter(field, depth_ - 2, parameters);
  }));
  if (parameters.contains(shared_memory_parameter)) {
    return fail(ErrorCode::unsupported, whole.offset, "\"", printable(output),
                "\" is wanted in shared memory, which is not supported; take it from the reply");
  }
  if (!parameters.empty()) request.output_parameters[output] = std::move(parameters);
  return {};
}

Status InferReader::check_tensors(TensorParameters& parameters) {
  const std::vector<bool> replaced = replaced_among(
      tensors_.size(), [&](std::size_t i) -> std::string_view { return tensors_[i].name; });
  Allowance allowance(options().limits);
  const auto check_tensor = [&](const InferTensor& tensor, bool is_named_again) -> Status {
    if (is_named_again) {
      return fail(ErrorCode::invalid_tensor, tensor.message.offset(),
                  "a later tensor has the same name");
    }
    const auto as = tensor.decoded_dtype(conversion_in_message(tensor.dtype, options().convert_to));
    TW_TRY(as);
    TW_TRY(tensor.charge(*as, allowance));
    if (!tensor.has_parameters) return {};
    InferParameters& own = parameters[tensor.name];
    return for_each_field(tensor.message, depth_ - 1, [&](const Field& field) -> Status {
      if (!field.is(infer_parameters_field, WireType::bytes)) return {};
      return read_parameter(field, depth_ - 2, own);
    });
  };
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    TW_TRY(about(i, check_tensor(tensors_[i], replaced[i])));
  }
  return {};
}

Status InferReader::about(std::size_t i, Status status) const {
  if (status) return {};
  return about_infer_tensor(*fields_, i, tensors_[i], std::move(status).error());
}

DType InferReader::dtype(std::size_t i) const {
  const DType own = tensors_[i].dtype;
  return conversion_in_message(own, options().convert_to).value_or(own);
}

}  // namespace tensorwire::detail::rpc
