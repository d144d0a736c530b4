#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/status.h"
#include "core/text.h"

// The spelling of field paths, such as node[3].attr["value"].tensor.
namespace tensorwire::detail::message {

inline constexpr std::string_view root_path = ".";

/// `error` as the fault of the tensor at `path`, which its message names unless that is the root's.
/// An error that knows its tensor keeps it.
[[gnu::cold]] inline Error at_path(std::string_view path, std::string_view name, Error error) {
  if (error.tensor.empty() && (!name.empty() || path != root_path)) {
    error.tensor = name.empty() ? path : name;
  }
  return path == root_path ? std::move(error) : in_context(path, std::move(error));
}

[[gnu::cold]] inline Error at_path(std::string_view path, Error error) {
  return at_path(path, {}, std::move(error));
}

struct PathStep {
  std::string_view field;
  std::optional<std::string> subscript;  // an index or a key, unquoted
  bool quoted = false;
};

/// Nothing if the text is not a path. The root has no steps.
std::optional<std::vector<PathStep>> split_path(std::string_view path);

}  // namespace tensorwire::detail::message
