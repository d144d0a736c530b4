#include "tensorwire/encode.h"

#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"

namespace tensorwire {
namespace {

using detail::TensorWriter;

// Sizes the message, and calls `use` with its layout if it can be written.
template <class Use>
auto with_writer(const TensorView& tensor, const EncodeOptions& options, Use use) {
  return detail::guarded([&]() -> decltype(use(std::declval<TensorWriter&>())) {
    const detail::DialectRules& rules = detail::rules_of(options.dialect);
    const auto payload = detail::ValueWriter::size(
        tensor, rules, detail::form_of(options.encoding, tensor.dtype()), options.convert_to);
    TW_TRY(payload);

    std::string name;
    detail::Extras extras;
    if (rules.name_field != 0 && !options.name.empty()) {
      detail::append_bytes_field(name, rules.name_field, options.name);
      (rules.name_field < payload->field() ? extras.before : extras.after) = name;
    }
    TensorWriter writer(*payload, extras);
    if (options.align) writer.align_at(0);
    TW_TRY(detail::check_message_size(writer.size()));
    return use(writer);
  });
}

}  // namespace

std::string_view to_string(Encoding encoding) noexcept {
  switch (encoding) {
    case Encoding::automatic: return "automatic";
    case Encoding::raw: return "raw";
    case Encoding::typed: return "typed";
    case Encoding::compact: return "compact";
  }
  return "unknown";
}

Result<std::size_t> encoded_size(TensorView tensor, const EncodeOptions& options) {
  return with_writer(tensor, options, [](const TensorWriter& writer) -> Result<std::size_t> {
    return writer.size();
  });
}

Result<std::size_t> detail::encode_into_bytes(const TensorView& tensor, std::span<std::byte> out,
                                              const EncodeOptions& options) {
  return with_writer(tensor, options, [&](const TensorWriter& writer) -> Result<std::size_t> {
    const std::size_t size = writer.size();
    if (size > out.size()) {
      return fail(ErrorCode::buffer_too_small, 0, "expected room for ", size,
                  " bytes, found room for ", out.size());
    }
    const Bytes elements = tensor.bytes();
    if (overlaps({&elements, 1}, out.first(size))) {
      return fail(ErrorCode::unsupported, 0, "the destination overlaps the tensor");
    }
    BufferOutput output(out.data());
    writer.write(output, nullptr);
    return size;
  });
}

Result<std::string> encode(TensorView tensor, const EncodeOptions& options) {
  return with_writer(tensor, options, [](const TensorWriter& writer) -> Result<std::string> {
    detail::StringOutput output(writer.size());
    writer.write(output, nullptr);
    return std::move(output).finish();
  });
}

Result<Parts> encode_parts(SharedTensor tensor, const EncodeOptions& options) {
  return with_writer(tensor.view(), options, [&](const TensorWriter& writer) -> Result<Parts> {
    detail::PartsBuilder output(0);
    writer.write(output, tensor.owner());
    return std::move(output).finish();
  });
}

}  // namespace tensorwire
