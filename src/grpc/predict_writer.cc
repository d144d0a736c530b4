#include <string>

#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "core/text.h"
#include "predict_fields.h"
#include "predict_wire.h"
#include "slices.h"
#include "tensorwire/tensor_set.h"

namespace tensorwire::detail {
namespace {

// protobuf would send such a string, and the peer would then refuse the message with no cause.
Status check_text(std::string_view what, std::string_view text) {
  if (is_utf8(text)) return {};
  return fail(ErrorCode::malformed, 0, what, " \"", printable(text), "\" is not UTF-8");
}

Status check_model(const ModelSpec& model) {
  TW_TRY(check_text("the model name", model.name));
  TW_TRY(check_text("the version label", model.version_label));
  TW_TRY(check_text("the signature name", model.signature_name));
  if (!model.version || model.version_label.empty()) return {};
  return fail(ErrorCode::lossy, 0, "the model has both version ", *model.version,
              " and version label \"", printable(model.version_label), "\"; give only one");
}

std::string model_message(const ModelSpec& model) {
  std::string spec;
  const auto add_text = [&](std::uint32_t field, std::string_view text) {
    if (!text.empty()) append_bytes_field(spec, field, text);
  };
  add_text(model_name_field, model.name);
  if (model.version) {
    const auto number = static_cast<std::uint64_t>(*model.version);
    std::string version;
    if (number != 0) append_varint_field(version, version_value_field, number);
    append_bytes_field(spec, model_version_field, version);
  }
  add_text(model_signature_field, model.signature_name);
  add_text(model_label_field, model.version_label);
  return spec;
}

class PredictWriter {
 public:
  PredictWriter(const PredictFields& fields, const EncodeOptions& options)
      : fields_(fields), options_(options) {}

  Status add_model(const ModelSpec& model) {
    TW_TRY(check_model(model));
    return add_field(fields_.model, model_message(model));
  }

  Status add_tensors(const NamedTensors& tensors) {
    for (const auto& [name, tensor] : tensors) {
      TW_TRY(check_text("the tensor name", name));
      if (Status added = add_entry(name, tensor); !added) {
        return in_context(key_path(fields_.tensors_name, name), std::move(added).error());
      }
    }
    return {};
  }

  Status add_filter(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      TW_TRY(check_text("the output name", name));
      TW_TRY(add_field(output_filter_field, name));
    }
    return {};
  }

  grpc::ByteBuffer finish() && { return share_parts(std::move(out_).finish()); }

 private:
  Status grow(std::size_t size) {
    size_ = saturating_add(size_, size);
    return check_message_size(size_);
  }

  Status add_field(std::uint32_t number, std::string_view bytes) {
    const std::size_t size = field_size(number, bytes.size());
    TW_TRY(grow(size));
    put_bytes_field(out_.extend(size), number, bytes);
    return {};
  }

  Status add_entry(std::string_view name, const SharedTensor& tensor) {
    const DType dtype = tensor.dtype();
    const auto payload = ValueWriter::size(tensor.view(), rules_of(Dialect::tensorflow),
                                           form_of(options_.encoding, dtype),
                                           conversion_in_message(dtype, options_.convert_to));
    TW_TRY(payload);
    const Extras none;
    TensorWriter writer(*payload, none);

    // The padding depends on the widths of the lengths before it, so those allow for the most.
    const std::size_t largest = writer.largest_size(options_.align);
    const std::size_t value_width = varint_size(largest);
    const std::size_t entry_head =
        field_size(entry_key_field, name.size()) + tag_size(entry_value_field) + value_width;
    const std::size_t entry_width = varint_size(entry_head + largest);
    const std::size_t head = tag_size(fields_.tensors) + entry_width + entry_head;
    if (options_.align) writer.align_at(size_ + head);
    TW_TRY(grow(head + writer.size()));

    std::byte* at = put_tag(out_.extend(head), fields_.tensors, WireType::bytes);
    at = put_varint(at, entry_head + writer.size(), entry_width);
    at = put_bytes_field(at, entry_key_field, name);
    put_varint(put_tag(at, entry_value_field, WireType::bytes), writer.size(), value_width);
    writer.write(out_, tensor.owner());
    return {};
  }

  const PredictFields& fields_;
  const EncodeOptions& options_;
  PartsBuilder out_{PartsBuilder::worth_a_slice};
  std::size_t size_ = 0;
};

}  // namespace

Result<grpc::ByteBuffer> write_predict(const PredictRequest& request,
                                       const EncodeOptions& options) {
  return guarded([&]() -> Result<grpc::ByteBuffer> {
    PredictWriter writer(request_fields, options);
    TW_TRY(writer.add_model(request.model));
    TW_TRY(writer.add_tensors(request.inputs));
    TW_TRY(writer.add_filter(request.output_filter));
    return std::move(writer).finish();
  });
}

Result<grpc::ByteBuffer> write_predict(const PredictResponse& response,
                                       const EncodeOptions& options) {
  return guarded([&]() -> Result<grpc::ByteBuffer> {
    PredictWriter writer(response_fields, options);
    TW_TRY(writer.add_tensors(response.outputs));
    TW_TRY(writer.add_model(response.model));
    return std::move(writer).finish();
  });
}

}  // namespace tensorwire::detail
