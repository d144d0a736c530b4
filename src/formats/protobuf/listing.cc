#include "formats/protobuf/listing.h"

#include <google/protobuf/text_format.h>

#include "formats/onnx/extras.h"
#include "formats/records/records.h"
#include "formats/tensors/message_tensor.h"
#include "message/find/ref_access.h"
#include "tensorwire/message.h"

namespace tensorwire::detail::formats {
namespace {

// A variant has no values that we can read, but its bytes can still be compared.
void attach_opaque(Document& document, const std::shared_ptr<OpenMessage>& message,
                   const std::string& path, const WireTensor& wire) {
  const auto read = [message, wire]() -> Result<SharedTensor> {
    std::vector<std::string> pieces;
    for (const Reader& piece : wire.pieces) {
      auto bytes = message->image.read_string(piece.offset(), piece.size());
      TW_TRY(bytes);
      pieces.push_back(std::move(*bytes));
    }
    return shared_strings(pieces);
  };
  document.attach({path, true, read});
}

// Tensors that are bad are kept, with their faults. Bytes that are not protobuf are not.
Status add_tensor_protos(Document& document, const std::shared_ptr<OpenMessage>& message,
                         const TypePlan& type, std::vector<MessageImage::Range>& ranges,
                         bool& has_others) {
  const DecodeOptions& options = message->options;
  const std::shared_ptr<const MessageImage> image(message, &message->image);
  const OpenDataFile open_data_file = [&](const std::string& location) {
    return document.files.open_inside(options.external_data_dir, options.linked_data_dir, location);
  };
  Search& search = message->search.emplace(Reader(message->wire()), options.limits);
  const auto add = [&](const Site& site) -> Result<bool> {
    Plan plan(site.wire, options);
    Scan scan;
    Status described = describe(plan, scan);
    if (!described &&
        (site.path == root_path || described.error().code != ErrorCode::invalid_tensor)) {
      return described.error();
    }
    const std::string path = path_within(message->path_prefix, site.path);
    const std::string name = name_of(site, scan);
    Item item = described ? Item{info_of(plan, scan, std::nullopt)} : Item::bad(described.error());
    item.places = message->places();
    item.dialect = site.wire.rules->dialect;
    const bool holds_tensors = described && is_opaque(plan);
    if (holds_tensors) {
      attach_opaque(document, message, path, site.wire);
    } else if (described) {
      if (const auto range = MessageImage::values_of(plan); range.begin != range.end)
        ranges.push_back(range);
      item.set(message_tensor(plan, scan, image, open_data_file));
    }
    // A graph knows a Constant by its node's output, whatever its tensor calls itself.
    if (!site.name.empty() && site.name != name)
      document.set_alias(document.size(), std::string(site.name));
    message->offsets.push_back(static_cast<std::uint32_t>(site.wire.offset()));
    TW_TRY(document.add(path, name, std::move(item)));
    return holds_tensors;
  };
  return search.run(type, add, [&](const Site& /*kserve_message*/) {
    has_others = true;
    return Status();
  });
}

// KServe's tensors are no TensorProtos, and find_tensors knows how to read them.
Status add_other_tensors(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const auto refs =
      find_tensors(message->wire(), *message->identity.type.descriptor, message->options);
  TW_TRY(refs);
  for (const TensorRef& ref : *refs) {
    if (!RefAccess::is_kserve(ref)) continue;
    const std::size_t table = decoded_size(DType::string, ref.info.shape.element_count());
    const MadeTensor::Size size{ref.info.decoded_size - std::min(table, ref.info.decoded_size)};
    Item item{.info = ref.info, .places = message->places()};
    // One in shared memory has no values in the message.
    if (!ref.info.external) {
      item.tensor =
          std::make_shared<MadeTensor>(ref.info.dtype, ref.info.shape, size,
                                       [message, ref](bool /*verify*/) { return ref.decode(); });
    }
    TW_TRY(document.add(path_within(message->path_prefix, ref.path), ref.name, std::move(item)));
  }
  return {};
}

Status add_all(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const Schema schema(*message->identity.type.descriptor);
  const std::size_t finders = document.attachment_finders.size();
  while (true) {
    std::vector<MessageImage::Range> values;
    bool has_others = false;
    Status searched =
        schema.root() == nullptr
            ? Status()
            : add_tensor_protos(document, message, *schema.root(), values, has_others);
    // The zeros of a gap may be what failed. And protobuf needs every byte to judge any damage.
    if (!searched || has_others || !message->identity.fit.damage.empty()) values.clear();
    const auto changed = message->image.close_gaps_outside(std::move(values));
    TW_TRY(changed);
    if (!*changed) {
      return searched && has_others ? add_other_tensors(document, message) : searched;
    }
    message->identity.fit = measure_fit(as_chars(message->wire()), message->identity.type);
    message->offsets.clear();
    document.truncate(message->first);
    document.attachment_finders.resize(finders);
  }
}

std::unique_ptr<Message> parsed_by_protobuf(const MessageInput& input) {
  auto message = input.types->schemas->new_message(input.identity.type);
  const Bytes wire = input.image.bytes();
  if (!message->ParsePartialFromArray(wire.data(), static_cast<int>(wire.size()))) message.reset();
  return message;
}

// The image may lack large values, so the text is made from the file's own bytes.
Result<std::string> in_text_format(const MessageInput& input) {
  const auto wire = input.image.read_string(0, input.image.size());
  TW_TRY(wire);
  const auto message = input.types->schemas->new_message(input.identity.type);
  std::string text;
  if (message->ParsePartialFromString(*wire) &&
      google::protobuf::TextFormat::PrintToString(*message, &text)) {
    return text;
  }
  return fail(ErrorCode::malformed, 0, "protobuf cannot parse it");
}

Status add_sound_message(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const WireFit& fit = message->identity.fit;
  if (fit.truncated)
    return fail(ErrorCode::malformed, fit.damage_offset, "it is truncated: ", fit.damage);
  TW_TRY(add_all(document, message));
  // The search skips what leads to no tensor, and would pass damage there in silence.
  if (!fit.damage.empty() && parsed_by_protobuf(*message) == nullptr) {
    return fail(ErrorCode::malformed, fit.damage_offset, "it is damaged: ", fit.damage);
  }
  return list_record_values(document, message);
}

}  // namespace

std::string path_within(std::string_view prefix, std::string_view path) {
  if (prefix.empty() || path == root_path) return std::string(prefix.empty() ? path : prefix);
  return std::string(prefix).append(".").append(path);
}

Result<std::shared_ptr<const OpenMessage>> list_message(Document& document, MessageInput input) {
  const auto message =
      std::make_shared<OpenMessage>(OpenMessage{std::move(input), document.options().decode});
  message->options.convert_to.reset();
  message->first = document.size();
  const Identity& identity = message->identity;
  const bool is_stated = message->types->stated.has_value();
  const auto hint = [&] {
    return better_type_hint(as_chars(message->wire()), identity, *message->types->schemas);
  };
  document.kind = identity.type.name;
  document.message = message;
  document.text = [message] { return in_text_format(*message); };

  if (Status sound = add_sound_message(document, message); !sound) {
    return document.placed(extended(std::move(sound).error(), is_stated ? hint() : ""),
                           message->places());
  }
  TW_TRY(list_onnx_extras(document, message));

  const bool found_nothing = document.size() == message->first;
  // A guess that leads to no tensor, and leaves fields unexplained, explains nothing.
  if (found_nothing && !is_stated && identity.fit.oddities != 0) return unknown_type();
  if ((found_nothing || document[message->first].fault) && identity.fit.oddities != 0 &&
      !identity.fit.is_plausible()) {
    document.notes.push_back("warning: the file has fields that " + printable(document.kind) +
                             " does not" + hint());
  }
  document.attachment_finders.emplace_back(
      [message](Attachments& found) { return attach_rest_of_message(*message, found); });
  return {message};
}

}  // namespace tensorwire::detail::formats
