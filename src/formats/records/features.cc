#include "codec/example/feature.h"
#include "formats/records/records.h"

namespace tensorwire::detail::formats {
namespace {

Status list_feature(Document& document, const std::shared_ptr<OpenMessage>& message,
                    const Feature& feature, std::string_view map) {
  std::string path = path_within(message->path_prefix, map);
  append_quoted(path += '[', feature.name);
  path += ']';
  const auto decode = [feature, message] {
    return decode_feature(feature, {.limits = message->options.limits});
  };
  if (feature.is_mixed) return document.add(path, feature.name, Item::bad(decode().error()));
  TW_TRY(document.add(path, feature.name,
                      typed_item(*message, feature.dtype(), feature.shape(), feature.characters,
                                 feature.entry.size(), decode)));
  if (!feature.is_ragged) return {};
  // The values of a ragged feature list are one vector, which does not show where each step ends.
  return document.add(path + ".lengths", std::string(feature.name) + ".lengths",
                      typed_item(*message, DType::int64, Shape{feature.steps}, 0, 0,
                                 [feature, message] { return decode_step_lengths(feature); }));
}

}  // namespace

Item typed_item(const OpenMessage& message, DType dtype, const Shape& shape, std::size_t characters,
                std::size_t wire_size, std::function<Result<Tensor>()> decode) {
  const auto make = [decode = std::move(decode)](bool /*verify*/) { return decode(); };
  Item item =
      Item::raw(dtype, shape, characters,
                {std::make_shared<MadeTensor>(dtype, shape, MadeTensor::Size{characters}, make)});
  item.info.encoding = Encoding::typed;
  item.info.wire_size = wire_size;
  item.places = message.places();
  return item;
}

Status list_record_values(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const std::string& type = message->identity.type.name;
  if (type == event_type) return list_event(document, message);
  const bool is_sequence = type == sequence_example_type;
  if (!is_sequence && type != example_type) return {};
  // A SequenceExample also reads as an Example, and its feature lists must not be lost by that.
  auto features = list_features(message->wire(), message->options.limits);
  if (!features && !is_sequence)
    features = list_features(message->wire(), message->options.limits, true);
  TW_TRY(features);
  for (const Feature& feature : *features) {
    TW_TRY(list_feature(document, message, feature,
                        feature.is_sequence() ? "feature_lists.feature_list"
                        : is_sequence         ? "context.feature"
                                              : "features.feature"));
  }
  return {};
}

}  // namespace tensorwire::detail::formats
