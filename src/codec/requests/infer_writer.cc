#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "codec/requests/outgoing.h"
#include "codec/requests/received.h"
#include "codec/tensor_proto/encode/value_writer.h"
#include "codec/wire/writer.h"
#include "core/text.h"

namespace tensorwire::detail::codec {
namespace {

Status append_parameter_value(std::string& out, const InferParameter& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return append_text(out, string_param, "the parameter", *text);
  }
  if (const auto* flag = std::get_if<bool>(&value)) {
    append_varint_field(out, bool_param, *flag ? 1 : 0);
  } else if (const auto* number = std::get_if<std::int64_t>(&value)) {
    append_varint_field(out, int64_param, static_cast<std::uint64_t>(*number));
  } else if (const auto* natural = std::get_if<std::uint64_t>(&value)) {
    append_varint_field(out, uint64_param, *natural);
  } else if (const auto* real = std::get_if<double>(&value)) {
    out += static_cast<char>(double_param << 3 | static_cast<std::uint32_t>(WireType::fixed64));
    out.append(reinterpret_cast<const char*>(real), sizeof *real);
  }
  return {};
}

Status append_parameters(std::string& out, std::uint32_t number,
                         const InferParameters& parameters) {
  for (const auto& [key, value] : parameters) {
    std::string entry;
    std::string message;
    TW_TRY(append_text(entry, map_key_field, "the parameter name", key));
    TW_TRY(append_parameter_value(message, value));
    append_bytes_field(entry, map_value_field, message);
    append_bytes_field(out, number, entry);
  }
  return {};
}

Status append_parameters_of(std::string& out, std::uint32_t number, std::string_view tensor,
                            const TensorParameters& all) {
  const auto found = all.find(tensor);
  if (found == all.end()) return {};
  if (found->second.contains(shared_memory_parameter)) {
    return fail(ErrorCode::unsupported, 0, "shared memory is not supported");
  }
  return append_parameters(out, number, found->second);
}

// Parameters of a tensor that is not there would be dropped in silence.
template <class Has>
Status check_parameters_have_tensors(const TensorParameters& all, const char* member, Has has) {
  for (const auto& entry : all) {
    if (has(entry.first)) continue;
    return fail(ErrorCode::not_found, 0, member, "_parameters names \"", printable(entry.first),
                "\", which is not among the ", member, "s");
  }
  return {};
}

template <class Message>
Status write_infer_head(const Message& from, Outgoing& message) {
  std::string head;
  TW_TRY(append_text_if_any(head, infer_model_field, "the model name", from.model));
  TW_TRY(append_text_if_any(head, infer_version_field, "the version", from.version));
  TW_TRY(append_text_if_any(head, infer_id_field, "the id", from.id));
  TW_TRY(append_parameters(head, infer_message_parameters_field, from.parameters));
  return message.add(head);
}

/// The tensors of one message, which are all raw or all typed.
class InferTensorsWriter {
 public:
  InferTensorsWriter(const InferFields& fields, const EncodeOptions& options,
                     const TensorParameters& parameters, Outgoing& message)
      : fields_(fields), options_(options), parameters_(parameters), message_(message) {}

  /// It borrows both.
  void add(const std::string& name, const SharedTensor& tensor) {
    items_.push_back({name, tensor});
  }

  Status write_tensors() {
    TW_TRY(choose_form());
    return for_each_item([&](const Item& item) { return write_tensor(item); });
  }

  Status write_raw_entries() {
    if (!is_raw_) return {};
    return for_each_item([&](const Item& item) { return write_raw_entry(item); });
  }

 private:
  struct Item {
    const std::string& name;
    const SharedTensor& tensor;
    std::optional<ValueWriter> values{};  // none for raw strings, which have a layout of their own
  };

  template <class Use>
  Status for_each_item(Use use) {
    for (Item& item : items_) {
      Status done = use(item);
      if (done) continue;
      const auto index = static_cast<std::size_t>(&item - items_.data());
      return about_infer_tensor(fields_, index, item.name, std::move(done).error());
    }
    return {};
  }

  DType dtype_of_item(const Item& item) const {
    return target_in_message(item.tensor.dtype(), options_).dtype;
  }

  std::size_t raw_size(const Item& item) const {
    const std::size_t count = item.tensor.shape().element_count();
    if (item.tensor.dtype() != DType::string) return count * traits(dtype_of_item(item)).size;
    return count * sizeof(std::uint32_t) + item.tensor.bytes().size();
  }

  Status size_values() {
    return for_each_item([&](Item& item) -> Status {
      item.values.reset();
      if (is_raw_ && item.tensor.dtype() == DType::string) return {};
      auto values = ValueWriter::size(item.tensor.view(), rules_, is_raw_ ? Form::raw : Form::typed,
                                      target_in_message(item.tensor.dtype(), options_));
      TW_TRY(values);
      item.values.emplace(*values);
      return {};
    });
  }

  Status choose_form() {
    const bool is_compact = options_.encoding == Encoding::compact;
    is_raw_ = (options_.encoding != Encoding::typed && !is_compact) ||
              std::ranges::any_of(items_, [&](const Item& item) {
                return rules_.type_of(dtype_of_item(item)).field == 0;
              });
    TW_TRY(size_values());
    if (is_raw_ || !is_compact) return {};
    std::size_t raw = 0;
    std::size_t typed = 0;
    for (const Item& item : items_) {
      raw += raw_size(item);
      typed += item.values->byte_size();
    }
    is_raw_ = raw <= typed;
    return is_raw_ ? size_values() : Status();
  }

  Status write_tensor(const Item& item) {
    std::string head;
    TW_TRY(append_text_if_any(head, infer_name_field, "the tensor name", item.name));
    append_bytes_field(head, infer_datatype_field, infer_datatype_of(dtype_of_item(item)));
    append_packed_field(head, infer_shape_field, item.tensor.shape().dims());
    TW_TRY(append_parameters_of(head, infer_parameters_field, item.name, parameters_));

    // Triton and KServe refuse even empty contents beside a raw entry.
    const std::size_t size = is_raw_ ? 0 : item.values->byte_size();
    if (!is_raw_) {
      const ValueWriter& values = *item.values;
      append_tag_and_varint(head, infer_contents_field, WireType::bytes,
                            values.is_framed() ? field_size(values.field(), size) : size);
      if (values.is_framed()) append_tag_and_varint(head, values.field(), WireType::bytes, size);
    }
    TW_TRY(start_field(infer_tensors_field, head.size() + size));
    std::ranges::copy(bytes_of(head), message_.out().extend(head.size()));
    if (!is_raw_) item.values->write(message_.out(), item.tensor.owner());
    return {};
  }

  Status write_raw_entry(const Item& item) {
    const std::size_t size = raw_size(item);
    TW_TRY(start_field(fields_.raw, size));
    if (item.values) {
      item.values->write(message_.out(), item.tensor.owner());
      return {};
    }
    std::byte* at = message_.out().extend(size);
    for (const std::string_view text : *item.tensor.strings()) {
      const auto length = static_cast<std::uint32_t>(text.size());  // the message is under 2 GiB
      std::memcpy(at, &length, sizeof length);
      at = std::copy_n(bytes_of(text).data(), text.size(), at + sizeof length);
    }
    return {};
  }

  // Allows the whole field, and writes its tag and length.
  Status start_field(std::uint32_t number, std::size_t size) {
    TW_TRY(message_.grow(field_size(number, size)));
    put_field_start(message_.out().extend(field_size(number, size) - size), number, size);
    return {};
  }

  const InferFields& fields_;
  const EncodeOptions& options_;
  const TensorParameters& parameters_;
  Outgoing& message_;
  const DialectRules& rules_ = infer_contents_rules();
  std::vector<Item> items_;
  bool is_raw_ = true;
};

Status write_requested_outputs(const InferRequest& request, Outgoing& message) {
  TW_TRY(check_parameters_have_tensors(request.output_parameters, "output", [&](const auto& name) {
    return std::ranges::find(request.outputs, name) != request.outputs.end();
  }));
  std::string fields;
  for (const std::string& name : request.outputs) {
    std::string output;
    TW_TRY(append_text_if_any(output, requested_name_field, "the output name", name));
    TW_TRY(within("outputs", append_parameters_of(output, requested_parameters_field, name,
                                                  request.output_parameters)));
    append_bytes_field(fields, requested_outputs_field, output);
  }
  return message.add(fields);
}

}  // namespace

Status write_message(const InferRequest& request, const EncodeOptions& options, Outgoing& message) {
  TW_TRY(check_parameters_have_tensors(request.input_parameters, "input", [&](const auto& name) {
    return request.inputs.find(name) != nullptr;
  }));
  TW_TRY(write_infer_head(request, message));
  InferTensorsWriter inputs(infer_request_fields, options, request.input_parameters, message);
  for (const auto& [name, tensor] : request.inputs) inputs.add(name, tensor);
  TW_TRY(inputs.write_tensors());
  TW_TRY(write_requested_outputs(request, message));
  return inputs.write_raw_entries();
}

Status write_message(const InferResponse& response, const EncodeOptions& options, Outgoing& message,
                     std::span<const std::string> order) {
  TW_TRY(check_parameters_have_tensors(response.output_parameters, "output", [&](const auto& name) {
    return response.outputs.find(name) != nullptr;
  }));
  TW_TRY(write_infer_head(response, message));
  InferTensorsWriter outputs(infer_response_fields, options, response.output_parameters, message);
  if (order.empty()) {
    for (const auto& [name, tensor] : response.outputs) outputs.add(name, tensor);
  }
  std::set<std::string_view> added;
  for (const std::string& name : order) {
    if (added.insert(name).second) outputs.add(name, *response.outputs.find(name));
  }
  TW_TRY(outputs.write_tensors());
  return outputs.write_raw_entries();
}

}  // namespace tensorwire::detail::codec
