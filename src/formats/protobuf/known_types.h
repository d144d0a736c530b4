#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "core/layers.h"
#include "tensorwire/types/options.h"

namespace tensorwire::detail::formats {

/// A message type that people keep in files, and how to recognise it.
struct KnownType {
  std::string_view name;
  /// Every real file of this type has one of these: a field path, or several between spaces.
  std::array<std::string_view, 3> marks;
  /// How such a file's name ends, if there is a custom.
  std::string_view file_name_end{};
  /// Set if the message is itself a tensor.
  std::optional<Dialect> dialect{};
};

/// The commonest first.
std::span<const KnownType> known_types();

}  // namespace tensorwire::detail::formats
