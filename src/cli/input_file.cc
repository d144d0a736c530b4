#include "input_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <optional>
#include <string>
#include <system_error>

#include "escape.h"
#include "failure.h"

namespace tensorwire::cli {
namespace {

void report_shrunken_file(int /*signal*/) {
  constexpr std::string_view message = "tensorwire: the file shrank or failed while it was read\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(bad_input_status);
}

std::shared_ptr<const std::string> read_stream(std::FILE* stream) {
  auto content = std::make_shared<std::string>();
  std::string block(std::size_t{64} << 10, '\0');
  // A stream may never end, and only .npy can be larger than a message.
  while (std::feof(stream) == 0 && (content->size() <= largest_message || is_npy(*content))) {
    content->append(block, 0, std::fread(block.data(), 1, block.size(), stream));
    if (std::ferror(stream) != 0) refuse_input(cannot("read the file"));
  }
  return content;
}

std::optional<std::filesystem::path> saved_model_in(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::filesystem::exists(folder / name, ignored)) return folder / name;
  }
  return std::nullopt;
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) {
  const auto close = [](std::FILE* file) {
    if (file != stdin) std::fclose(file);
  };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"), close);
  if (!file) refuse_input(cannot("open the file"));

  const int descriptor = fileno(file.get());
  struct stat status{};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      lseek(descriptor, 0, SEEK_CUR) == 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    void* const pages = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (pages != MAP_FAILED) {
      std::signal(SIGBUS, report_shrunken_file);
      owner_ = std::shared_ptr<void>(pages, [size](void* start) { munmap(start, size); });
      content_ = std::string_view(static_cast<const char*>(pages), size);
      return;
    }
  }
  const auto streamed = read_stream(file.get());
  owner_ = streamed;
  content_ = *streamed;
}

bool is_npy(std::string_view content) { return content.starts_with("\x93NUMPY"); }

std::filesystem::path file_named_by(const std::filesystem::path& argument) {
  std::error_code ignored;
  if (argument == "-" || !std::filesystem::is_directory(argument, ignored)) return argument;
  if (const auto model = saved_model_in(argument)) return *model;

  // TensorFlow Serving keeps each version of a model in a folder of its own.
  std::filesystem::path example;
  for (const auto& entry : std::filesystem::directory_iterator(argument, ignored)) {
    if (saved_model_in(entry)) example = std::max(example, entry.path());
  }
  refuse_input("it is a folder with no saved_model.pb; name " +
               (example.empty() ? "a file in it"
                                : "one that has it, such as " + printable(example.native())));
}

}  // namespace tensorwire::cli
