#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tensorwire/tensorwire.h"

namespace tensorwire::cli {

/// What every command that reads a file takes. Empty text means that an option was not given.
struct ReadArguments {
  std::string file;
  std::string type;
  std::string descriptor_set;
  std::string data_dir;
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  bool lenient = false;
  std::optional<std::size_t> max_bytes;
  std::optional<std::size_t> max_tensors;
};

/// --dtype and --out-of-range.
struct Conversion {
  std::optional<DType> dtype{};
  OutOfRange out_of_range = OutOfRange::error;
};

/// One range of --slice. Without an end, it runs to the end of its axis.
struct OpenRange {
  std::int64_t begin;
  std::optional<std::int64_t> end;
};
using Slice = std::vector<OpenRange>;

/// --tensor and --slice.
struct Selection {
  std::optional<std::string> tensor;
  Slice slice;

  bool is_given() const { return tensor || !slice.empty(); }
};

struct ListArguments {
  bool all = false;
  bool json = false;
  bool checksum = false;
  bool stats = false;
};

struct ConvertArguments {
  std::string output;
  Selection selection;
  std::optional<std::string> name;
  std::map<std::string, std::string> metadata;
  Conversion conversion;
  std::optional<Dialect> dialect;
  Encoding encoding = Encoding::automatic;
  std::optional<std::size_t> max_shard_size;
  bool npy = false;
  bool all = false;
};

struct ExtractArguments {
  std::string folder;
  Conversion conversion;
  bool force = false;
};

struct UpdateArguments {
  std::string model;
  std::string output;
  Conversion conversion;
  bool convert = false;
};

struct DiffArguments {
  std::string other;
  std::optional<double> atol;
  std::optional<double> rtol;
  bool json = false;
};

// Each gives the exit status, or throws Failure or Exception.
int run_list(const ReadArguments& reading, const ListArguments& arguments);
int run_show(const ReadArguments& reading, const Selection& selection);
int run_convert(const ReadArguments& reading, const ConvertArguments& arguments);
int run_extract(const ReadArguments& reading, const ExtractArguments& arguments);
/// `reading` is about the file of --from, which may not have been given.
int run_update(const ReadArguments& reading, const UpdateArguments& arguments);
int run_diff(const ReadArguments& reading, const DiffArguments& arguments);

}  // namespace tensorwire::cli
