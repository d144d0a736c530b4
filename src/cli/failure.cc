#include "failure.h"

#include <cerrno>
#include <system_error>
#include <utility>

namespace tensorwire::cli {

void refuse_input(std::string message) {
  throw Exception(Error{ErrorCode::malformed, 0, std::move(message)});
}

void require(const Result<void>& result) {
  if (!result) throw Failure(in_command_terms(result.error()));
}

std::string in_command_terms(const Error& error) {
  constexpr std::pair<std::string_view, std::string_view> terms[] = {
      {"Limits::max_decoded_bytes", "--max-bytes"},       {"Limits::max_fill_bytes", "--max-bytes"},
      {"Limits::max_depth", "the limit on nesting"},      {"`lenient`", "--lenient"},
      {"DecodeOptions::external_data_dir", "--data-dir"}, {"; convert it to ", "; pass --dtype "},
  };
  std::string message = error.message;
  for (const auto& [library_term, command_term] : terms) {
    if (const std::size_t at = message.rfind(library_term); at != std::string::npos) {
      message =
          message.substr(0, at).append(command_term).append(message, at + library_term.size());
    }
  }
  return message;
}

std::string cannot(std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  return std::string("cannot ").append(action).append(": ").append(cause);
}

}  // namespace tensorwire::cli
