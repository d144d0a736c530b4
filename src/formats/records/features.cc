#include "codec/example/feature.h"
#include "formats/records/records.h"

namespace tensorwire::detail::formats {

Status list_record_values(Document& document, const std::shared_ptr<OpenMessage>& message) {
  if (message->identity.type.name != "tensorflow.Example") return {};
  const auto features = list_features(message->wire(), message->options.limits);
  TW_TRY(features);
  for (const Feature& feature : *features) {
    std::string path = path_within(message->path_prefix, "features.feature[");
    append_quoted(path, feature.name);
    const Shape shape{feature.count};
    const auto make = [feature, message](bool /*verify*/) { return decode_feature(feature, {}); };
    Item item = Item::raw(feature.dtype(), shape, feature.characters,
                          {std::make_shared<MadeTensor>(
                              feature.dtype(), shape, MadeTensor::Size{feature.characters}, make)});
    item.info.encoding = Encoding::typed;
    item.info.wire_size = feature.entry.size();
    item.places = message->places();
    TW_TRY(document.add(path + ']', feature.name, std::move(item)));
  }
  return {};
}

}  // namespace tensorwire::detail::formats
