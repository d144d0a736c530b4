#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/print/output.h"
#include "tensorwire/error.h"

namespace tensorwire::cli {
namespace {

// Such as 4096, 64k, 512M or 2GiB; the prefixes are powers of 1024.
std::optional<std::size_t> parse_size(const std::string& text) {
  std::size_t size = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (problem != std::errc()) return std::nullopt;
  const std::string unit = detail::model::lower_case(end);
  if (unit.empty() || unit == "b") return size;
  const std::size_t prefix = std::string_view("kmgt").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (prefix == std::string_view::npos || (!rest.empty() && rest != "b" && rest != "ib")) {
    return std::nullopt;
  }
  const std::size_t shift = 10 * (prefix + 1);
  return size > SIZE_MAX >> shift ? SIZE_MAX : size << shift;
}

template <class Number>
std::optional<Number> parse_amount(const std::string& text) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || text.starts_with('-') ||
      !std::isfinite(number))
    return std::nullopt;
  return number;
}

// An option whose text `parse` turns into a value, or into nothing if it is not what is `expected`.
template <class Target, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, Target& target, Parse parse,
                        const std::string& expected, const std::string& help) {
  const auto store = [=, &target](const std::string& text) {
    const auto value = parse(text);
    if (!value) throw CLI::ValidationError(name, "expected " + expected + ", found " + text);
    target = *value;
  };
  return command.add_option_function<std::string>(name, store, help);
}

template <class Target, class Enum>
void add_choice(CLI::App& command, const std::string& name, Target& target,
                const std::vector<Enum>& choices, const std::string& help) {
  std::string names;
  for (const Enum choice : choices)
    names.append(names.empty() ? "" : "|").append(to_string(choice));
  const auto parse = [choices](const std::string& text) -> std::optional<Enum> {
    for (const Enum choice : choices) {
      if (to_string(choice) == text) return choice;
    }
    return std::nullopt;
  };
  constexpr std::size_t longest_in_help = 40;
  add_parsed(command, name, target, parse, names, help)
      ->type_name(names.size() <= longest_in_help ? names : "NAME");
}

void add_text(CLI::App& command, const std::string& name, std::optional<std::string>& target,
              const std::string& placeholder, const std::string& help) {
  const auto store = [&target](const std::string& text) { target = text; };
  command.add_option_function<std::string>(name, store, help)->type_name(placeholder);
}

CLI::App& add_reading_command(CLI::App& app, const std::string& name, ReadArguments& input,
                              const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("FILE", input.file,
                  "A file, a model's folder, a checkpoint's prefix, or - for standard input")
      ->required()
      ->type_name("");
  command.add_option("--type", input.type, "The input's message type, if it cannot be worked out")
      ->type_name("FULL.NAME");
  command.add_option("--descriptor-set", input.descriptor_set, "Your own schemas, from protoc")
      ->type_name("FILE");
  command
      .add_option("--data-dir", input.data_dir, "Where ONNX external data is [the model's folder]")
      ->type_name("DIR");
  command.add_flag("--lenient", input.lenient, "Accept input even where values are thrown away");
  add_parsed(command, "--max-bytes", input.max_bytes, parse_size, "a size such as 4096 or 2G",
             "The most to decode [no limit, but 256M of repeats that are not in the file]")
      ->type_name("N");
  add_parsed(command, "--max-tensors", input.max_tensors, parse_amount<std::size_t>, "a count",
             "The most tensors in a file or a record [as many as there is memory for]")
      ->type_name("N");
  return command;
}

void add_dtype(CLI::App& command, std::optional<DType>& target, const std::string& help) {
  std::vector<DType> dtypes;
  for (int i = 0; i < static_cast<int>(DType::variant); ++i)
    dtypes.push_back(static_cast<DType>(i));
  add_choice(command, "--dtype", target, dtypes, help);
}

void add_convert_options(CLI::App& command, ConvertArguments& arguments) {
  command
      .add_option("OUT", arguments.output,
                  "A .safetensors, .npz or .npy file, a TensorProto, or - for standard output")
      ->required()
      ->type_name("");
  add_text(command, "--tensor", arguments.tensor, "PATH", "The tensor's path or name");
  command.add_flag("--all", arguments.all, "Write every weight [for .safetensors and .npz]");
  add_choice(command, "--encoding", arguments.encoding,
             std::vector{Encoding::raw, Encoding::typed, Encoding::compact},
             "How the output holds its values [raw; typed for strings]");
  add_dtype(command, arguments.dtype,
            "The output's dtype, such as float16; with --all, of its kind");
  add_choice(command, "--dialect", arguments.dialect,
             std::vector{Dialect::tensorflow, Dialect::onnx, Dialect::hydrosphere},
             "Whose TensorProto to write [the input's]");
  add_text(command, "--name", arguments.name, "TEXT",
           "The tensor's name, where the output has one [the input's]");
  command.add_flag("--npy", arguments.npy, "Write .npy to standard output");
}

void add_diff_options(CLI::App& command, DiffArguments& arguments) {
  command.add_option("OTHER", arguments.other, "The model to compare it with")
      ->required()
      ->type_name("");
  const std::string expected = "a number that is not negative";
  add_parsed(command, "--atol", arguments.atol, parse_amount<double>, expected,
             "Accept this much difference, and any dtypes [the bits must be equal]")
      ->type_name("X");
  add_parsed(command, "--rtol", arguments.rtol, parse_amount<double>, expected,
             "Accept this fraction of OTHER's value besides")
      ->type_name("X");
  command.add_flag("--json", arguments.json, "Print one JSON array");
}

int parse_and_run(int argc, char** argv) {
  ReadArguments input;
  CLI::App app("Lists, shows, converts and compares the tensors in models, records and requests.",
               "tensorwire");
  app.set_version_flag("--version", "tensorwire " TENSORWIRE_VERSION);
  app.require_subcommand(0, 1);

  ListArguments listing;
  CLI::App& list = add_reading_command(app, "list", input, "List every tensor in a file");
  list.add_flag("--json", listing.json, "Print one JSON array");
  list.add_flag("--checksum", listing.checksum, "Decode every tensor and add its CRC-32");
  list.add_flag("--stats", listing.stats, "Add min, max, mean, and counts of NaN and infinity");

  std::optional<std::string> shown;
  CLI::App& show = add_reading_command(app, "show", input, "Print values, with min, max and mean");
  add_text(show, "--tensor", shown, "PATH", "The tensor's path or name [all]");

  ConvertArguments conversion;
  CLI::App& convert = add_reading_command(app, "convert", input,
                                          "Write one tensor, or all weights, in another format");
  add_convert_options(convert, conversion);

  ExtractArguments extraction;
  CLI::App& extract = add_reading_command(app, "extract", input, "Write every tensor as .npy");
  extract.add_option("DIR", extraction.folder, "The folder to write to")->required()->type_name("");
  extract.add_flag("--force", extraction.force, "Replace files that exist");
  add_dtype(extract, extraction.dtype, "The dtype for tensors of its kind, floating or integer");

  DiffArguments comparison;
  CLI::App& diff = add_reading_command(app, "diff", input, "Compare two models by tensor name");
  add_diff_options(diff, comparison);

  CLI::App& kernels =
      *app.add_subcommand("kernels", "Print the instruction sets available and in use");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    std::ostringstream text;
    app.exit(help_or_version, text);
    print(text.str());
    return success_status;
  } catch (const CLI::ParseError& error) {
    throw Failure(escaped(error.what()) + "\nRun with --help for usage.", bad_usage_status);
  }
  if (list.parsed()) return run_list(input, listing);
  if (show.parsed()) return run_show(input, shown);
  if (convert.parsed()) return run_convert(input, conversion);
  if (extract.parsed()) return run_extract(input, extraction);
  if (diff.parsed()) return run_diff(input, comparison);
  if (kernels.parsed()) return run_kernels();
  throw Failure("expected a command\n\n" + app.help(), bad_usage_status);
}

int run(int argc, char** argv) {
  try {
    const int status = parse_and_run(argc, argv);
    flush_output();
    return status;
  } catch (const Failure& failure) {
    tell(failure.what());
    return failure.status();
  } catch (const Exception& exception) {
    tell(message_of(exception.error()));
  } catch (const std::bad_alloc&) {
    tell("out of memory; --max-bytes and --max-tensors set limits");
  } catch (const std::exception& exception) {
    tell(escaped(exception.what()));
  }
  return bad_input_status;
}

}  // namespace
}  // namespace tensorwire::cli

int main(int argc, char** argv) {
  // A limit on file size then fails the write, as a full disk does, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  return tensorwire::cli::run(argc, argv);
}
