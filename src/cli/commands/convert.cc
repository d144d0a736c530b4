#include <unistd.h>

#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "commands/commands.h"
#include "failure.h"
#include "file_names.h"
#include "input_file.h"
#include "print/output.h"
#include "print/progress.h"

namespace tensorwire::cli {
namespace {

enum class Output : std::uint8_t { tensor_proto, npy, model };

Output output_kind(const ConvertArguments& arguments) {
  const std::string extension = in_lower_case(std::filesystem::path(arguments.output).extension());
  const bool holds_many = is_weights_name(arguments.output);
  if (arguments.all && arguments.selection.is_given()) {
    refuse_usage("--all writes every weight, so it takes no --tensor or --slice");
  }
  if (arguments.all && !holds_many) {
    refuse_usage("--all writes a file whose name ends in .safetensors, .npz, .index or .pb");
  }
  if (arguments.output == "-") {
    if (isatty(STDOUT_FILENO) == 1) {
      refuse_usage("the output is binary, so redirect it to a file or a pipe");
    }
    return arguments.npy ? Output::npy : Output::tensor_proto;
  }
  if (extension == ".npy") return Output::npy;
  if (arguments.npy) refuse_usage("--npy is for standard output; end a file's name in .npy");
  // The library refuses every name that would mislead. These are the likely mistakes, which are
  // caught before the input is read.
  for (const char* other :
       {".onnx", ".pbtxt", ".txtpb", ".textproto", ".txt", ".json", ".csv", ".safetensor", ".h5",
        ".keras", ".tflite", ".gguf", ".pt", ".pth", ".ckpt", ".tfrecord"}) {
    if (extension != other) continue;
    refuse_usage("convert writes a binary TensorProto, .npy, .safetensors or .npz, not " +
                 extension +
                 (extension == ".onnx" ? "; `tensorwire update` writes a model that runs" : ""));
  }
  return arguments.all || (holds_many && extension != ".pb") ? Output::model : Output::tensor_proto;
}

SaveOptions save_options(const ConvertArguments& arguments, const Weights& source) {
  return {.metadata = arguments.metadata,
          .out_of_range = arguments.conversion.out_of_range,
          .permissions = source.permissions(),
          .max_shard_bytes = arguments.max_shard_size.value_or(0)};
}

void print_encoded(Tensor tensor, Output kind, const EncodeOptions& options) {
  if (kind == Output::npy) return print(encode_npy(tensor).value());
  const Parts parts = encode_parts(std::move(tensor), options).value();
  for (const Bytes part : parts) print({reinterpret_cast<const char*>(part.data()), part.size()});
}

void write_one(const InputFile& input, const Chosen& chosen, const ConvertArguments& arguments,
               Output kind) {
  const Weights& source = chosen.weights;
  const std::filesystem::path output = arguments.output == "-" ? "/dev/stdout" : arguments.output;
  source.check_output(output).value();
  // A file of one tensor may be replaced by that whole tensor, but not by a part of it.
  if (!arguments.selection.slice.empty()) {
    for (const auto& file : source.files()) {
      if (std::error_code ignored; equivalent(file, output, ignored)) {
        input.refuse("the output is this same file, which would lose all but the slice");
      }
    }
  }

  const WeightEntry entry = source.entry(chosen.index);
  std::string name = arguments.name.value_or(entry.name);
  Tensor tensor = chosen.read(arguments.selection.slice, arguments.conversion.dtype).value();
  if (kind == Output::model) {
    if (name.empty()) name = entry.path == whole_file ? input.stem() : entry.path;
    NamedTensors model;
    model.metadata = source.metadata();
    model.set(name, std::move(tensor));
    return save_weights(output, model, save_options(arguments, source)).value();
  }
  const EncodeOptions options{.dialect = arguments.dialect.value_or(output_dialect(entry)),
                              .encoding = arguments.encoding,
                              .align = true,
                              .name = name};
  if (arguments.output == "-") return print_encoded(std::move(tensor), kind, options);
  save(output, tensor, options, {.permissions = source.permissions()}).value();
}

void write_all(InputFile& input, const ConvertArguments& arguments) {
  const Weights model = input.whole();
  const std::vector<KeyedWeight> keys = model.keys().value();
  if (keys.size() == 1 && (keys[0].key == whole_file || arguments.name)) {
    return write_one(input, {model, keys[0].index}, arguments, Output::model);
  }
  if (arguments.name) tell("warning: --name is for one tensor, and is ignored");

  Progress progress("writing");
  SaveOptions options = save_options(arguments, model);
  options.convert_to = arguments.conversion.dtype;
  options.on_progress = progress.listener();
  save_weights(arguments.output, model, options).value();

  std::size_t skipped = 0;
  for (std::size_t i = 0; i < model.size(); ++i) {
    const WeightEntry entry = model.entry(i);
    if (!entry.has_values && !entry.fault) ++skipped;
  }
  tell_skipped(skipped);
}

}  // namespace

int run_convert(const ReadArguments& reading, const ConvertArguments& arguments) {
  const Output kind = output_kind(arguments);
  if (kind != Output::model && !arguments.metadata.empty()) {
    refuse_usage("--metadata is for a file of weights, such as .safetensors");
  }
  if (arguments.max_shard_size && !in_lower_case(arguments.output).ends_with(".safetensors")) {
    refuse_usage("--max-shard-size is for an output whose name ends in .safetensors");
  }
  if (kind != Output::tensor_proto &&
      (arguments.dialect || arguments.encoding != Encoding::automatic)) {
    tell("warning: --dialect and --encoding are for a single TensorProto, and are ignored");
  }
  if (kind == Output::model && !arguments.selection.is_given()) {
    InputFile input(reading, arguments.conversion);
    write_all(input, arguments);
  } else {
    // One tensor is converted whatever kind of number it holds, so its read names the dtype.
    InputFile input(reading, {.out_of_range = arguments.conversion.out_of_range});
    write_one(input, input.choose(arguments.selection.tensor), arguments, kind);
  }
  return success_status;
}

}  // namespace tensorwire::cli
