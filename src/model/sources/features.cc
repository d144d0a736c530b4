#include "codec/example/feature.h"
#include "model/sources/sources.h"

namespace tensorwire::detail::model {

Status add_features(Document& document, const MessageInput& input,
                    const std::shared_ptr<const void>& owner) {
  const auto features = list_features(input.image.bytes(), document.options().limits);
  TW_TRY(features);
  for (const Feature& feature : *features) {
    std::string path = path_within(input.path_prefix, "features.feature[");
    append_quoted(path, feature.name);
    const Shape shape{feature.count};
    TensorInfo info = raw_info(feature.dtype(), shape, feature.characters, document.options());
    info.encoding = Encoding::typed;
    info.wire_size = feature.entry.size();
    const auto make = [feature, owner](DType dtype) {
      return decode_feature(feature, {.convert_to = dtype});
    };
    TW_TRY(document.add(
        {path + ']', std::string(feature.name), std::move(info)},
        {std::make_unique<MadeValues>(MadeValues::Size{shape, feature.characters}, make)},
        input.origin()));
  }
  return {};
}

}  // namespace tensorwire::detail::model
