#include "tensorwire/encode.h"

#include <optional>
#include <utility>

#include "codec/tensor_proto/encode/short_message.h"
#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "core/tensor_access.h"

namespace tensorwire {

using namespace detail::codec;

namespace {

// Sizes the message, and calls `use` with its layout if it can be written.
template <class Use>
auto with_writer(detail::Elements elements, const EncodeOptions& options, Use use) {
  return guarded([&]() -> decltype(use(std::declval<TensorWriter&>())) {
    const DialectRules& rules = rules_of(options.dialect);
    const Form form = form_of(options.encoding, elements.dtype());
    std::optional<Gather> gather;
    const auto payload =
        elements.strided() == nullptr
            ? ValueWriter::size(*elements.row_major(), rules, form, target_of(options))
            : ValueWriter::size(gather.emplace(*elements.strided()), rules, form,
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

[[gnu::noinline]] Result<std::size_t> message_into(detail::Elements elements,
                                                   std::span<std::byte> out,
                                                   const EncodeOptions& options) {
  const StridedView* const view = elements.strided();
  const Bytes borrowed = view == nullptr ? elements.row_major()->bytes()
                                         : extent_of(view->data(), view->shape(), view->strides(),
                                                     traits(view->dtype()).size);
  return with_writer(elements, options, [&](const TensorWriter& writer) -> Result<std::size_t> {
    const std::size_t size = writer.size();
    if (size > out.size()) {
      return fail(ErrorCode::buffer_too_small, 0, "expected room for ", size,
                  " bytes, found room for ", out.size());
    }
    if (overlaps({&borrowed, 1}, out.first(size))) {
      if (view == nullptr)
        return fail(ErrorCode::unsupported, 0, "the destination overlaps the tensor");
      // The destination may lie in the gaps among the elements, which only a copy makes safe.
      const auto copy = detail::convert_elements(elements, elements.dtype());
      TW_TRY(copy);
      return message_into(copy->view(), out, options);
    }
    BufferOutput output(out.data());
    writer.write(output, nullptr);
    return size;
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

Result<std::size_t> detail::encoded_size_of(Elements elements, const EncodeOptions& options) {
  return with_writer(elements, options, [](const TensorWriter& writer) -> Result<std::size_t> {
    return writer.size();
  });
}

Result<std::size_t> detail::encode_into_bytes(Elements elements, std::span<std::byte> out,
                                              const EncodeOptions& options) {
  ShortMessage message;
  if (const TensorView* tensor = elements.row_major()) [[likely]] {
    const Bytes borrowed = tensor->bytes();
    if (message.prepare(*tensor, options) && message.size() <= out.size() &&
        !overlaps({&borrowed, 1}, out.first(message.size()))) {
      message.write(out.data());
      return message.size();
    }
  }
  return message_into(elements, out, options);
}

Result<std::string> detail::encode_to_string(Elements elements, const EncodeOptions& options) {
  ShortMessage message;
  if (elements.strided() == nullptr && message.prepare(*elements.row_major(), options)) {
    return guarded([&]() -> Result<std::string> {
      std::string wire(message.size(), '\0');
      message.write(reinterpret_cast<std::byte*>(wire.data()));
      return wire;
    });
  }
  return with_writer(elements, options, [](const TensorWriter& writer) -> Result<std::string> {
    StringOutput output(writer.size());
    writer.write(output, nullptr);
    return std::move(output).finish();
  });
}

Result<Parts> detail::encode_to_parts(Elements elements, const std::shared_ptr<const void>& owner,
                                      const EncodeOptions& options) {
  return with_writer(elements, options, [&](const TensorWriter& writer) -> Result<Parts> {
    PartsBuilder output(0);
    writer.write(output, owner);
    return std::move(output).finish();
  });
}

}  // namespace tensorwire
