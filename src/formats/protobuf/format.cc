#include "formats/protobuf/format.h"

#include "formats/protobuf/listing.h"
#include "formats/protobuf/text_encoding.h"
#include "formats/saved_model/saved_model.h"
#include "formats/shards/shards.h"

// Protobuf can start as anything does, so a message that fits a type perfectly wins over every
// guess from a file's signature or name.
namespace tensorwire::detail::formats {
namespace {

Result<bool> list_whole_file(Document& document, const InputFile& file, MessageInput input) {
  const auto message = list_message(document, std::move(input));
  TW_TRY(message);
  TW_TRY(list_rest_of_tensorflow_model(document, **message, file));
  return true;
}

Error explain_text(Error error, std::string_view text, const InputFile& file) {
  auto foreign = foreign_text(text);
  if (!foreign) foreign = foreign_format(file.ends.head());
  return foreign ? fail(ErrorCode::unsupported, 0, "it is ", *foreign) : std::move(error);
}

bool is_faultless(const Identity& reading) {
  return reading.fit.fields != 0 && reading.fit.faults() == 0 && reading.fit.damage.empty();
}

}  // namespace

Result<bool> ProtobufFormat::list(Document& document, const InputFile& file) {
  if (file.content->size() > max_message_size) {
    if (file.looks_like_another) return false;
    return fail(ErrorCode::limit_exceeded, 0,
                "it is 2 GiB or more, which no protobuf message can be");
  }
  auto image = file.may_map ? MessageImage::mapping(file.content) : MessageImage::of(file.content);
  TW_TRY(image);
  const bool may_be_text = could_be_text(file.ends.first);
  if (!image->is_message()) {
    if (!may_be_text && file.looks_like_another) return false;
    TW_TRY(image->close_gaps_outside({}));
  }

  const auto found_types = file.types != nullptr ? file.types : MessageTypes::of({});
  TW_TRY(found_types);
  const MessageTypes& types = **found_types;
  const auto candidates = types.candidates();
  TW_TRY(candidates);
  const std::string_view wire = as_chars(image->bytes());
  auto readings = read_as_each(wire, *candidates, types.schemas->has_own_types());
  const bool is_perfect = has_perfect(readings);

  if (!is_perfect && may_be_text) TW_TRY(image->close_gaps_outside({}));
  const auto text = !is_perfect && may_be_text ? as_text(wire) : std::optional<std::string>();
  TW_TRY(text);
  if (*text) {
    if (const auto index = types.stated ? std::nullopt : read_shard_index(**text)) {
      if (!*index) return index->error();
      TW_TRY(list_shards(document, **index, file.path));
      return true;
    }
    auto reading =
        identify_text(**text, *candidates, *types.schemas, document.options().decode.lenient);
    if (reading) {
      return list_whole_file(document, file,
                             {MessageImage::of(std::move(reading->wire)),
                              std::move(reading->identity), *found_types, true});
    }
    // A binary message of short texts can have no byte that is not printable.
    if (!types.stated || !is_faultless(readings.front()))
      return explain_text(std::move(reading).error(), **text, file);
  } else if (!is_perfect && file.looks_like_another) {
    return false;
  }

  auto identity = types.stated
                      ? std::move(readings.front())
                      : choose_type(std::move(readings), wire, file.path.filename().native());
  TW_TRY(identity);
  return list_whole_file(document, file, {std::move(*image), std::move(*identity), *found_types});
}

}  // namespace tensorwire::detail::formats
