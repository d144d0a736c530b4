#include "tensorwire/encode.h"

#include <utility>

#include "codec/tensor_proto/encode/short_message.h"
#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "core/tensor_access.h"

namespace tensorwire {

using namespace detail::codec;

namespace {

// Sizes the message, and calls `use` with its layout if it can be written.
template <class Elements, class Use>
auto with_writer(Elements& tensor, const EncodeOptions& options, Use use) {
  return guarded([&]() -> decltype(use(std::declval<TensorWriter&>())) {
    const DialectRules& rules = rules_of(options.dialect);
    const auto payload = ValueWriter::size(tensor, rules, form_of(options.encoding, tensor.dtype()),
                                           target_of(options));
    TW_TRY(payload);

    std::string name;
    Extras extras;
    if (rules.name_field != 0 && !options.name.empty()) {
      append_bytes_field(name, rules.name_field, options.name);
      (rules.name_field < payload->field() ? extras.before : extras.after) = name;
    }
    TensorWriter writer(*payload, extras);
    if (options.align) writer.align_at(0);
    TW_TRY(check_message_size(writer.size()));
    return use(writer);
  });
}

template <class Use>
auto with_gather(const detail::StridedView& view, Use use) {
  return guarded([&]() -> decltype(use(std::declval<Gather&>())) {
    TW_TRY(checked_byte_size(view.dtype, view.shape));
    Gather gather(view);
    return use(gather);
  });
}

template <class Elements>
Result<std::size_t> size_of_message(Elements& tensor, const EncodeOptions& options) {
  return with_writer(tensor, options, [](const TensorWriter& writer) -> Result<std::size_t> {
    return writer.size();
  });
}

template <class Elements>
[[gnu::noinline]] Result<std::size_t> message_into(Elements& tensor, Bytes borrowed,
                                                   std::span<std::byte> out,
                                                   const EncodeOptions& options) {
  return with_writer(tensor, options, [&](const TensorWriter& writer) -> Result<std::size_t> {
    const std::size_t size = writer.size();
    if (size > out.size()) {
      return fail(ErrorCode::buffer_too_small, 0, "expected room for ", size,
                  " bytes, found room for ", out.size());
    }
    if (overlaps({&borrowed, 1}, out.first(size))) {
      return fail(ErrorCode::unsupported, 0, "the destination overlaps the tensor");
    }
    BufferOutput output(out.data());
    writer.write(output, nullptr);
    return size;
  });
}

template <class Elements>
Result<std::string> message_as_string(Elements& tensor, const EncodeOptions& options) {
  return with_writer(tensor, options, [](const TensorWriter& writer) -> Result<std::string> {
    StringOutput output(writer.size());
    writer.write(output, nullptr);
    return std::move(output).finish();
  });
}

template <class Elements>
Result<Parts> message_as_parts(Elements& tensor, const std::shared_ptr<const void>& owner,
                               const EncodeOptions& options) {
  return with_writer(tensor, options, [&](const TensorWriter& writer) -> Result<Parts> {
    PartsBuilder output(0);
    writer.write(output, owner);
    return std::move(output).finish();
  });
}

}  // namespace

std::string_view to_string(Encoding encoding) noexcept {
  switch (encoding) {
    case Encoding::automatic: return "automatic";
    case Encoding::raw: return "raw";
    case Encoding::typed: return "typed";
    case Encoding::compact: return "compact";
    case Encoding::sparse: return "sparse";
    case Encoding::attribute: return "attribute";
  }
  return "unknown";
}

Result<std::size_t> encoded_size(TensorView tensor, const EncodeOptions& options) {
  return size_of_message(std::as_const(tensor), options);
}

Result<std::size_t> detail::encode_into_bytes(const TensorView& tensor, std::span<std::byte> out,
                                              const EncodeOptions& options) {
  const Bytes elements = tensor.bytes();
  ShortMessage message;
  if (!message.prepare(tensor, options) || message.size() > out.size() ||
      overlaps({&elements, 1}, out.first(message.size()))) {
    return message_into(tensor, elements, out, options);
  }
  message.write(out.data());
  return message.size();
}

Result<std::string> encode(TensorView tensor, const EncodeOptions& options) {
  ShortMessage message;
  if (!message.prepare(tensor, options)) return message_as_string(std::as_const(tensor), options);
  return guarded([&]() -> Result<std::string> {
    std::string wire(message.size(), '\0');
    message.write(reinterpret_cast<std::byte*>(wire.data()));
    return wire;
  });
}

Result<Parts> encode_parts(SharedTensor tensor, const EncodeOptions& options) {
  return message_as_parts(tensor.view(), tensor.owner(), options);
}

Result<std::size_t> detail::strided_encoded_size(const StridedView& view,
                                                 const EncodeOptions& options) {
  return with_gather(view, [&](Gather& gather) { return size_of_message(gather, options); });
}

Result<std::size_t> detail::encode_strided_into(const StridedView& view, std::span<std::byte> out,
                                                const EncodeOptions& options) {
  return with_gather(view, [&](Gather& gather) -> Result<std::size_t> {
    const Bytes extent = gather.extent();
    if (!overlaps({&extent, 1}, out)) return message_into(gather, {}, out, options);
    // The destination may lie in the gaps among the elements, which only a copy makes safe.
    const auto copy = convert_strided(view, view.dtype);
    TW_TRY(copy);
    return encode_into_bytes(copy->view(), out, options);
  });
}

Result<std::string> detail::encode_strided(const StridedView& view, const EncodeOptions& options) {
  return with_gather(view, [&](Gather& gather) { return message_as_string(gather, options); });
}

Result<Parts> detail::encode_strided_parts(const StridedView& view, const EncodeOptions& options) {
  return with_gather(view,
                     [&](Gather& gather) { return message_as_parts(gather, nullptr, options); });
}

}  // namespace tensorwire
