#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "codec/elements/allowance.h"
#include "codec/elements/cast.h"
#include "core/status.h"
#include "core/text.h"
#include "io/replace_file.h"
#include "tensorwire/shared_tensor.h"

// What the formats of many tensors have in common.
namespace tensorwire::detail::formats {

using Metadata = std::map<std::string, std::string>;

/// One JSON object. Keys and values must be UTF-8.
inline Result<std::string> metadata_as_json(const Metadata& metadata) {
  std::string json = "{";
  for (const auto& [key, value] : metadata) {
    if (!is_utf8(key) || !is_utf8(value)) {
      return fail(ErrorCode::unsupported, 0, "expected UTF-8 in the metadata under \"",
                  printable(key), "\"");
    }
    if (json.size() > 1) json += ',';
    append_quoted(json, key);
    append_quoted(json += ':', value);
  }
  return json += '}';
}

/// A tensor to be written. Its values are fetched when their turn comes, so that a model need not
/// be in memory all at once.
struct TensorToSave {
  std::string_view name;
  Target target;  // what it will be stored as, which the fetched tensor has a cast to
  Shape shape;
  std::function<Result<SharedTensor>()> fetch;
};

/// A format's writer. It refuses any name or dtype before it gives `sink` a byte.
using WriteTensors = Status (*)(std::span<const TensorToSave> tensors, const Metadata& metadata,
                                const Sink& sink);

/// Returns `write(view)`, a Status, for the fetched tensor, and names it in any error of its own.
template <class Write>
Status with_fetched(const TensorToSave& to_save, Write write) {
  const auto tensor = to_save.fetch();
  TW_TRY(tensor);
  Status written = write(tensor->view());
  if (written || written.error().code == ErrorCode::io) return written;
  return about_tensor(to_save.name, std::move(written).error());
}

}  // namespace tensorwire::detail::formats
