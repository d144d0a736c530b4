#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tensorwire::cli {

/// The text with its ASCII letters in lower case.
std::string in_lower_case(std::string text);

/// Turns any names into stems of file names: one path component each, not hidden, safe in a shell,
/// and distinct even where a file system ignores case.
class FileStems {
 public:
  std::string next(std::string_view name);

 private:
  // Each stem given out, in lower case, and the last number that a later namesake was given.
  std::unordered_map<std::string, std::size_t> taken_;
};

}  // namespace tensorwire::cli
