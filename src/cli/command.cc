#include "command.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <new>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "commands/commands.h"
#include "failure.h"
#include "file_names.h"
#include "print/output.h"
#include "tensorwire/kernels.h"

namespace tensorwire::cli {
namespace {

// Such as 4096, 64k, 512MB or 2GiB. A prefix is a power of `Base`, or of 1024 if "iB" follows it.
template <std::size_t Base>
std::optional<std::size_t> parse_size(const std::string& text) {
  std::size_t size = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (problem != std::errc()) return std::nullopt;
  const std::string unit = in_lower_case(end);
  if (unit.empty() || unit == "b") return size;
  const std::size_t prefix = std::string_view("kmgt").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (prefix == std::string_view::npos || (!rest.empty() && rest != "b" && rest != "ib")) {
    return std::nullopt;
  }
  const std::size_t base = rest == "ib" ? 1024 : Base;
  for (std::size_t i = 0; i <= prefix; ++i) size = size > SIZE_MAX / base ? SIZE_MAX : size * base;
  return size;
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

// Such as "0:4,2:8" or ":,3:".
std::optional<Slice> parse_slice(const std::string& text) {
  Slice slice;
  std::istringstream ranges(text + ',');
  for (std::string range; std::getline(ranges, range, ',');) {
    const std::size_t colon = range.find(':');
    if (colon == std::string::npos) return std::nullopt;
    const auto begin = parse_amount<std::int64_t>(colon == 0 ? "0" : range.substr(0, colon));
    const auto end = parse_amount<std::int64_t>(range.substr(colon + 1));
    if (!begin || (!end && colon + 1 != range.size())) return std::nullopt;
    slice.push_back({*begin, end});
  }
  return slice;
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

// An option that may be repeated, with one value each time.
template <class Store>
void add_repeated(CLI::App& command, const std::string& name, const std::string& placeholder,
                  Store store, const std::string& help) {
  command.add_option_function<std::string>(name, store, help)
      ->trigger_on_parse()
      ->type_name(placeholder);
}

void add_selection(CLI::App& command, Selection& selection, const std::string& help) {
  add_text(command, "--tensor", selection.tensor, "NAME", help);
  add_parsed(command, "--slice", selection.slice, parse_slice, "ranges such as 0:4,2:8 or :,3:",
             "Only this part of the tensor: a range for each leading axis")
      ->type_name("0:4,2:8");
}

void add_reading_options(CLI::App& command, ReadArguments& input) {
  command.add_option("--type", input.type, "The input's message type, if it cannot be worked out")
      ->type_name("FULL.NAME");
  command.add_option("--descriptor-set", input.descriptor_set, "Your own schemas, from protoc")
      ->type_name("FILE");
  command
      .add_option("--data-dir", input.data_dir, "Where ONNX external data is [the model's folder]")
      ->type_name("DIR");
  add_repeated(
      command, "--include", "GLOB",
      [&input](const std::string& glob) { input.include.push_back(glob); },
      "Read only the tensors whose name or path matches; may be repeated");
  add_repeated(
      command, "--exclude", "GLOB",
      [&input](const std::string& glob) { input.exclude.push_back(glob); },
      "Leave out the tensors whose name or path matches; may be repeated");
  command.add_flag("--lenient", input.lenient, "Accept input even where values are thrown away");
  add_parsed(command, "--max-bytes", input.max_bytes, parse_size<1024>, "a size such as 4096 or 2G",
             "The most to decode [no limit, but 256M of repeats that are not in the file]")
      ->type_name("N");
  add_parsed(command, "--max-tensors", input.max_tensors, parse_amount<std::size_t>, "a count",
             "The most tensors in a file or a record [as many as there is memory for]")
      ->type_name("N");
}

CLI::App& add_reading_command(CLI::App& app, const std::string& name, ReadArguments& input,
                              const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("FILE", input.file,
                  "A file, a model's folder, a checkpoint's prefix, or - for standard input")
      ->required()
      ->type_name("");
  add_reading_options(command, input);
  return command;
}

void add_conversion(CLI::App& command, Conversion& conversion, const std::string& help) {
  std::vector<DType> dtypes;
  for (int i = 0; i < static_cast<int>(DType::variant); ++i)
    dtypes.push_back(static_cast<DType>(i));
  add_choice(command, "--dtype", conversion.dtype, dtypes, help);
  const auto parse = [](const std::string& text) -> std::optional<OutOfRange> {
    if (text == "clamp") return OutOfRange::clamp;
    if (text == "round") return OutOfRange::round;
    return text == "error" ? std::optional(OutOfRange::error) : std::nullopt;
  };
  add_parsed(command, "--out-of-range", conversion.out_of_range, parse, "error|clamp|round",
             "What to do with a value that the new dtype cannot hold [error]")
      ->type_name("error|clamp|round");
}

void add_convert_options(CLI::App& command, ConvertArguments& arguments) {
  command
      .add_option(
          "OUT", arguments.output,
          "A .safetensors, .npz, .index or .npy file, a TensorProto, or - for standard output")
      ->required()
      ->type_name("");
  add_selection(command, arguments.selection, "The tensor's name or path");
  command.add_flag("--all", arguments.all,
                   "Write every weight [for .safetensors, .npz and .index]");
  add_choice(command, "--encoding", arguments.encoding,
             std::vector{Encoding::raw, Encoding::typed, Encoding::compact},
             "How the output holds its values [raw; typed for strings]");
  add_conversion(command, arguments.conversion,
                 "The output's dtype, such as float16; in a model, for the tensors of its kind");
  add_choice(command, "--dialect", arguments.dialect,
             std::vector{Dialect::tensorflow, Dialect::onnx, Dialect::hydrosphere},
             "Whose TensorProto to write [the input's]");
  add_text(command, "--name", arguments.name, "TEXT",
           "The tensor's name, where the output has one [the input's]");
  command.add_flag("--npy", arguments.npy, "Write .npy to standard output");
  const auto add_metadata = [&arguments](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw CLI::ValidationError("--metadata", "expected KEY=VALUE, found " + text);
    }
    arguments.metadata[text.substr(0, equals)] = text.substr(equals + 1);
  };
  add_repeated(command, "--metadata", "KEY=VALUE", add_metadata,
               "Add to the model's metadata; may be repeated");
  add_parsed(command, "--max-shard-size", arguments.max_shard_size, parse_size<1000>,
             "a size such as 5G",
             "Split .safetensors into shards of at most this many bytes; 1G is 10^9")
      ->type_name("N");
}

void add_update_options(CLI::App& command, UpdateArguments& arguments, ReadArguments& changes) {
  command.add_option("MODEL", arguments.model, "A model's file, folder or prefix")
      ->required()
      ->type_name("");
  command
      .add_option("OUT", arguments.output, "A model of the same kind, which may be MODEL itself")
      ->required()
      ->type_name("");
  CLI::Option* const from =
      command.add_option("--from", changes.file, "New values for some or all of the weights")
          ->type_name("WEIGHTS")
          ->check(
              [](const std::string& name) { return name.empty() ? "expected a file's name" : ""; });
  add_conversion(command, arguments.conversion, "The dtype to store the weights of its kind in");
  command.add_flag("--convert", arguments.convert,
                   "Accept new values that the model's dtype has to round");
  const std::size_t own_count = command.get_options().size();
  add_reading_options(command, changes);
  const std::vector<CLI::Option*> options = command.get_options();
  for (std::size_t i = own_count; i < options.size(); ++i)
    options[i]->needs(from)->group("How WEIGHTS is read");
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

int run_kernels() {
  std::string available = "available:";
  for (const std::string_view name : available_kernels()) available.append(" ").append(name);
  const std::string active(active_kernels());
  print(available + "\nin use: " + active + '\n');

  const char* const wanted = std::getenv("TENSORWIRE_KERNELS");
  if (wanted != nullptr && *wanted != '\0' && wanted != active) {
    flush_output();
    throw Failure("TENSORWIRE_KERNELS asks for " + in_quotes(wanted) +
                  ", which is not available here, so " + active + " is used");
  }
  return success_status;
}

int parse_and_run(int argc, char** argv) {
  ReadArguments input;
  CLI::App app(
      "Lists, shows, converts, updates and compares the tensors in models, records and requests.",
      "tensorwire");
  app.set_version_flag("--version", "tensorwire " TENSORWIRE_VERSION);
  app.require_subcommand(0, 1);

  ListArguments listing;
  CLI::App& list = add_reading_command(app, "list", input,
                                       "List a model's weights, or a record file's features");
  list.add_flag("--all", listing.all, "Show every tensor: constants, copies and each record's too");
  list.add_flag("--json", listing.json, "Print one JSON array, of every tensor");
  list.add_flag("--checksum", listing.checksum, "Decode every tensor and add its CRC-32");
  list.add_flag("--stats", listing.stats, "Add min, max, mean, and counts of NaN and infinity");

  Selection shown;
  CLI::App& show = add_reading_command(app, "show", input,
                                       "Print values with their statistics, or a training curve");
  add_selection(show, shown, "The tensor's name or path, or an event file's tag [all]");

  ConvertArguments conversion;
  CLI::App& convert = add_reading_command(app, "convert", input,
                                          "Write one tensor, or all weights, in another format");
  add_convert_options(convert, conversion);

  ExtractArguments extraction;
  CLI::App& extract = add_reading_command(app, "extract", input, "Write every tensor as .npy");
  extract.add_option("DIR", extraction.folder, "The folder to write to")->required()->type_name("");
  extract.add_flag("--force", extraction.force, "Replace files that exist");
  add_conversion(extract, extraction.conversion,
                 "The dtype for tensors of its kind, floating or integer");

  UpdateArguments updating;
  CLI::App& update = *app.add_subcommand(
      "update", "Write a model that still runs, with new weights or a narrower dtype");
  add_update_options(update, updating, input);

  DiffArguments comparison;
  CLI::App& diff =
      add_reading_command(app, "diff", input, "Compare all that two models compute with");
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
    refuse_usage(escaped(error.what()) + "\nRun with --help for usage.");
  }
  if (list.parsed()) return run_list(input, listing);
  if (show.parsed()) return run_show(input, shown);
  if (convert.parsed()) return run_convert(input, conversion);
  if (extract.parsed()) return run_extract(input, extraction);
  if (update.parsed()) return run_update(input, updating);
  if (diff.parsed()) return run_diff(input, comparison);
  if (kernels.parsed()) return run_kernels();
  refuse_usage("expected a command\n\n" + app.help());
}

}  // namespace

int run(int argc, char** argv) {
  // A limit on file size then fails the write, as a full disk does, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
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

}  // namespace tensorwire::cli
