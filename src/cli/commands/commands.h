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
  std::optional<std::size_t> max_tensors;
};

struct ListArguments {
  bool json = false;
  bool checksum = false;
  bool stats = false;
};

struct ConvertArguments {
  std::string output;
  std::optional<std::string> tensor;
  std::optional<std::string> name;
  std::optional<DType> dtype;
  std::optional<Dialect> dialect;
  Encoding encoding = Encoding::automatic;
  bool npy = false;
  bool all = false;
};

struct ExtractArguments {
  std::string folder;
  std::optional<DType> dtype;
  bool force = false;
};

struct DiffArguments {
  std::string other;
  std::optional<double> atol;
  std::optional<double> rtol;
  bool json = false;
};

// Each gives the exit status, or throws Failure or Exception.
int run_list(const ReadArguments& reading, const ListArguments& arguments);
int run_show(const ReadArguments& reading, const std::optional<std::string>& tensor);
int run_convert(const ReadArguments& reading, const ConvertArguments& arguments);
int run_extract(const ReadArguments& reading, const ExtractArguments& arguments);
int run_diff(const ReadArguments& reading, const DiffArguments& arguments);
int run_kernels();

}  // namespace tensorwire::cli
