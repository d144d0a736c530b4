#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "tensorwire/options.h"

namespace tensorwire::cli {

/// What every command that reads a file takes. Empty text means that an option was not given.
struct ReadArguments {
  std::string file;
  std::string type;
  std::string descriptor_set;
  std::string data_dir;
  bool lenient = false;
  std::optional<std::size_t> max_bytes;
};

struct ListArguments {
  bool json = false;
  bool checksum = false;
};

struct ConvertArguments {
  std::string output;
  std::optional<std::string> tensor;
  std::optional<std::string> name;
  std::optional<DType> dtype;
  std::optional<Dialect> dialect;
  Encoding encoding = Encoding::automatic;
  bool npy = false;
};

struct ExtractArguments {
  std::string folder;
  bool force = false;
};

// Each throws Failure, or an Exception that is about the input file.
void run_list(const ReadArguments& input, const ListArguments& arguments);
void run_show(const ReadArguments& input, const std::optional<std::string>& tensor);
void run_convert(const ReadArguments& input, const ConvertArguments& arguments);
void run_extract(const ReadArguments& input, const ExtractArguments& arguments);
void run_kernels();

}  // namespace tensorwire::cli
