#include "cli/print/output.h"

#include <cstdio>

#include "cli/print/progress.h"
#include "io/file.h"

namespace tensorwire::cli {
namespace {

void check_output(bool written) {
  if (!written) throw Exception(detail::model::system_error("write to standard output"));
}

std::string_view flag_of(Option option) {
  switch (option) {
    case Option::none: break;
    case Option::lenient: return "--lenient";
    case Option::convert_to: return "--dtype";
    case Option::out_of_range: return "--out-of-range";
    case Option::max_decoded_bytes:
    case Option::max_fill_bytes:
    case Option::max_record_bytes: return "--max-bytes";
    case Option::max_depth: return "the limit on nesting";
    case Option::max_tensors: return "--max-tensors";
    case Option::external_data_dir: return "--data-dir";
    case Option::type: return "--type";
    case Option::descriptor_set: return "--descriptor-set";
    case Option::exclude: return "--exclude";
    case Option::convert: return "--convert";
  }
  return "";
}

}  // namespace

std::string message_of(const Error& error) { return error.message_with(flag_of(error.option)); }

void print(std::string_view text) {
  Progress::erase();
  check_output(text.empty() || std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void flush_output() { check_output(std::fflush(stdout) == 0); }

void tell(std::string_view message) {
  Progress::erase();
  std::fprintf(stderr, "tensorwire: %.*s\n", static_cast<int>(message.size()), message.data());
}

void tell_skipped(std::size_t count) {
  if (count == 0) return;
  tell("note: skipped " + count_text(count, "variant, resource or map tensor") +
       ", with no plain values");
}

std::string size_text(std::size_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  const char* prefix = "KMGTPE";
  double size = static_cast<double>(bytes) / 1024;
  for (; size >= 1024; size /= 1024) ++prefix;
  char text[32];
  std::snprintf(text, sizeof text, "%.1f %ciB", size, *prefix);
  return text;
}

std::string count_text(std::size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace tensorwire::cli
