#include <optional>
#include <utility>

#include "codec/requests/received.h"
#include "core/text.h"

namespace tensorwire::detail::codec {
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

class InferReader {
 public:
  explicit InferReader(Received& received)
      : received_(received),
        depth_(depth_allowed(received.options().limits)),
        entries_(received.options().limits) {}

  template <class Message>
  Status read(const InferFields& fields, Message& message, TensorParameters& of_tensors) {
    received_.infer_fields = &fields;
    Allowance tensors(received_.options().limits);
    Reader whole;
    TW_TRY(whole.open(received_.source.slices));
    TW_TRY(for_each_field(whole, depth_, [&](const Field& field) -> Status {
      if (field.type != WireType::bytes) return {};
      switch (field.number) {
        case infer_model_field: return within("model_name", read_utf8(field, message.model));
        case infer_version_field: return within("model_version", read_utf8(field, message.version));
        case infer_id_field: return within("id", read_utf8(field, message.id));
        case infer_message_parameters_field:
          return within("parameters", read_parameter(field, depth_ - 1, message.parameters));
        case infer_tensors_field: return tensors.take_tensor(field.offset);
        case requested_outputs_field:
          if constexpr (std::same_as<Message, InferRequest>) {
            return within("outputs", read_requested_output(field, message));
          }
          return {};
        default: return {};
      }
    }));
    TW_TRY(scan_infer_message({&whole, 1}, fields, depth_, received_.infer));
    TW_TRY(check_names_differ());
    for (std::size_t i = 0; i < received_.size(); ++i) {
      received_.infer[i].lenient = received_.options().lenient;
      Status read = read_tensor_parameters(received_.infer[i], of_tensors);
      if (!read) return received_.about(i, std::move(read).error());
    }
    return {};
  }

 private:
  // A parameter of a kind that we do not know is left out.
  Status read_parameter(const Field& entry, int depth_left, InferParameters& parameters) {
    TW_TRY(entries_.take_tensor(entry.offset));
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

  Status read_tensor_parameters(const InferTensor& tensor, TensorParameters& parameters) {
    if (!tensor.has_parameters) return {};
    InferParameters& own = parameters[tensor.name];
    return for_each_field(tensor.message, depth_ - 1, [&](const Field& field) -> Status {
      if (!field.is(infer_parameters_field, WireType::bytes)) return {};
      return read_parameter(field, depth_ - 2, own);
    });
  }

  Status read_requested_output(const Field& whole, InferRequest& request) {
    TW_TRY(entries_.take_tensor(whole.offset));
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

  Status check_names_differ() const {
    if (received_.size() < 2) return {};
    std::vector<std::string_view> names;
    names.reserve(received_.size());
    for (const InferTensor& tensor : received_.infer) names.emplace_back(tensor.name);
    const std::vector<bool> replaced = replaced_among(names);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!replaced[i]) continue;
      return received_.about(i, fail(ErrorCode::invalid_tensor, received_.infer[i].message.offset(),
                                     "a later tensor has the same name"));
    }
    return {};
  }

  Received& received_;
  int depth_;
  Allowance entries_;  // of the lists other than the tensors
};

}  // namespace

Status read_message(Received& received, InferRequest& request) {
  return InferReader(received).read(infer_request_fields, request, request.input_parameters);
}

Status read_message(Received& received, InferResponse& response) {
  return InferReader(received).read(infer_response_fields, response, response.output_parameters);
}

}  // namespace tensorwire::detail::codec
