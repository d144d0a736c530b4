#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "commands.h"
#include "document.h"
#include "escape.h"
#include "failure.h"
#include "output.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::cli {
namespace {

void check_output_name(const ConvertArguments& arguments) {
  if (arguments.output == "-") {
    if (isatty(STDOUT_FILENO) == 0) return;
    throw Failure("the output is binary, so redirect it to a file or a pipe", bad_usage_status);
  }
  const std::string extension = std::filesystem::path(arguments.output).extension();
  if (arguments.npy && extension != ".npy") {
    throw Failure("--npy is for standard output; end a file's name in .npy", bad_usage_status);
  }
  // Binary protobuf under one of these names would mislead whoever opens it.
  for (const char* other : {".pbtxt", ".txtpb", ".textproto", ".txt", ".json", ".csv", ".npz"}) {
    if (extension == other) {
      throw Failure("convert writes a binary TensorProto or .npy, not " + extension,
                    bad_usage_status);
    }
  }
}

const Entry& the_only_tensor(const Document& document) {
  const std::vector<Entry>& entries = document.entries();
  if (entries.size() == 1) return entries.front();
  refuse_input("this " + document.kind() + " holds " + count_text(entries.size(), "tensor") +
               (entries.empty() ? "" : "; choose one with --tensor, or write all with `extract`"));
}

void print_encoded(Tensor tensor, bool npy, const EncodeOptions& options) {
  if (npy) return print(encode_npy(tensor).value());
  const Parts parts = encode_parts(std::move(tensor), options).value();
  for (const Bytes slice : parts)
    print({reinterpret_cast<const char*>(slice.data()), slice.size()});
}

}  // namespace

void run_convert(const ReadArguments& input, const ConvertArguments& arguments) {
  check_output_name(arguments);
  const bool npy = arguments.npy || arguments.output.ends_with(".npy");
  if (npy && (arguments.dialect || arguments.encoding != Encoding::automatic)) {
    tell("warning: --dialect and --encoding describe the output, and .npy has neither");
  }
  const Document document(input);
  const Entry& entry =
      arguments.tensor ? document.find(*arguments.tensor) : the_only_tensor(document);
  if (std::error_code ignored;
      entry.path != "." && equivalent(document.file(), arguments.output, ignored)) {
    refuse_input("the output is this same file, which would lose all but one tensor");
  }

  const EncodeOptions options{.dialect = arguments.dialect.value_or(document.dialect()),
                              .encoding = arguments.encoding,
                              .align = true,
                              .name = arguments.name.value_or(entry.name)};
  Tensor tensor = document.decode(entry, arguments.dtype);
  if (arguments.output == "-") return print_encoded(std::move(tensor), npy, options);
  require(save(arguments.output, tensor, options));
}

}  // namespace tensorwire::cli
