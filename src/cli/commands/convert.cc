#include <unistd.h>

#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/input_file.h"
#include "cli/overflow.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "model/keyed_weights.h"
#include "model/save.h"

namespace tensorwire::cli {
namespace {

enum class Output : std::uint8_t { tensor_proto, npy, model };

[[noreturn]] void refuse_usage(const std::string& message) {
  throw Failure(message, bad_usage_status);
}

Output output_kind(const ConvertArguments& arguments) {
  const std::string extension =
      detail::model::lower_case(std::filesystem::path(arguments.output).extension().native());
  const bool holds_many = detail::model::writer_for(arguments.output) != nullptr;
  if (arguments.all && arguments.tensor) refuse_usage("give --all or --tensor, not both");
  if (arguments.all && !holds_many)
    refuse_usage("--all writes a file whose name ends in .safetensors, .npz or .pb");
  if (arguments.output == "-") {
    if (isatty(STDOUT_FILENO) == 1)
      refuse_usage("the output is binary, so redirect it to a file or a pipe");
    return arguments.npy ? Output::npy : Output::tensor_proto;
  }
  if (arguments.output.ends_with(".npy")) return Output::npy;
  if (arguments.npy) refuse_usage("--npy is for standard output; end a file's name in .npy");
  // A TensorProto under one of these names would mislead whoever opens it.
  for (const char* other :
       {".pbtxt", ".txtpb", ".textproto", ".txt", ".json", ".csv", ".safetensor", ".h5", ".keras",
        ".tflite", ".gguf", ".pt", ".pth", ".ckpt", ".tfrecord"}) {
    if (extension == other) {
      refuse_usage("convert writes a binary TensorProto, .npy, .safetensors or .npz, not " +
                   extension);
    }
  }
  return arguments.all || (holds_many && extension != ".pb") ? Output::model : Output::tensor_proto;
}

bool replaces_input(const InputFile& input, const ConvertArguments& arguments) {
  std::error_code ignored;
  return equivalent(input.file(), arguments.output, ignored);
}

void print_encoded(Tensor tensor, Output kind, const EncodeOptions& options) {
  if (kind == Output::npy) return print(encode_npy(tensor).value());
  const Parts parts = encode_parts(std::move(tensor), options).value();
  for (const Bytes slice : parts) print(detail::model::as_chars(slice));
}

// Tensors are read one at a time, as their turn comes to be written.
void write_model(const Document& document, const std::vector<detail::model::KeyedWeight>& weights,
                 std::optional<DType> forced, const std::string& output) {
  detail::model::Allowance allowance(document.options().limits);
  Progress progress("writing", weights.size());
  std::vector<detail::model::TensorToSave> to_save;
  for (const detail::model::KeyedWeight& weight : weights) {
    const std::size_t index = weight.index;
    const DType dtype = forced.value_or(document.converted_dtype(index));
    document.charge(index, dtype, allowance).value();
    const auto fetch = [&, index, dtype]() -> Result<SharedTensor> {
      progress.advance();
      auto tensor = read_converted(document, index, dtype);
      TW_TRY(tensor);
      return SharedTensor(std::move(*tensor));
    };
    to_save.push_back({weight.key, dtype, document.info(index).shape, fetch});
  }
  detail::model::save_tensors(output, to_save, document.metadata).value();
}

void convert_all(const ReadArguments& reading, const ConvertArguments& arguments) {
  InputFile input(reading, InputFile::Wanted::weights, arguments.dtype);
  const DocumentPointer document = input.whole();
  if (document->text && replaces_input(input, arguments)) {
    input.refuse("the output is this same file, which would lose all but its weights");
  }
  auto weights = keyed_weights(*document, detail::model::ObjectGraph::left_out).value();
  if (weights.size() == 1 && (weights[0].key == "." || arguments.name)) {
    weights[0].key = arguments.name.value_or(input.stem());
  } else if (arguments.name) {
    tell("warning: --name is for one tensor, and is ignored");
  }
  write_model(*document, weights, std::nullopt, arguments.output);

  std::size_t skipped = 0;
  for (std::size_t i = 0; i < document->size(); ++i) skipped += document->has_values(i) ? 0U : 1U;
  tell_skipped(skipped);
}

void convert_one(const ReadArguments& reading, const ConvertArguments& arguments, Output kind) {
  InputFile input(reading);
  const auto [document, index] = input.choose(arguments.tensor);
  const std::string path = document->path(index);
  if (path != "." && replaces_input(input, arguments)) {
    input.refuse("the output is this same file, which would lose all but one tensor");
  }
  std::string name = arguments.name.value_or(document->name(index));
  if (kind == Output::model) {
    if (name.empty()) name = path == "." ? input.stem() : path;
    return write_model(*document, {{name, index}}, arguments.dtype, arguments.output);
  }

  const EncodeOptions options{
      .dialect = arguments.dialect.value_or(document->output_dialect(index)),
      .encoding = arguments.encoding,
      .align = true,
      .name = name};
  Tensor tensor =
      read_converted(*document, index, arguments.dtype.value_or(document->info(index).dtype))
          .value();
  if (arguments.output == "-") return print_encoded(std::move(tensor), kind, options);
  save(arguments.output, tensor, options).value();
}

}  // namespace

int run_convert(const ReadArguments& reading, const ConvertArguments& arguments) {
  const Output kind = output_kind(arguments);
  if (kind != Output::tensor_proto &&
      (arguments.dialect || arguments.encoding != Encoding::automatic)) {
    tell(
        "warning: --dialect and --encoding describe a single TensorProto, which this output is "
        "not");
  }
  if (kind == Output::model && !arguments.tensor) {
    convert_all(reading, arguments);
  } else {
    convert_one(reading, arguments, kind);
  }
  return success_status;
}

}  // namespace tensorwire::cli
