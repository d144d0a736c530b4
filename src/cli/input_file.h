#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "tensorwire/weights_stream.h"

namespace tensorwire::cli {

/// The path of a tensor that is the whole of its file.
inline constexpr std::string_view whole_file = ".";

/// One tensor of a model or a record.
struct Chosen {
  Weights weights;
  std::size_t index;

  /// Reads the slice of it, or all of it if the slice is empty.
  Result<Tensor> read(const Slice& slice = {}, std::optional<DType> dtype = {}) const;
};

/// A file that a command reads: one Weights, or one for each record. Its notes are told as they
/// come, and its errors end the command.
class InputFile {
 public:
  /// The conversion's dtype is for the tensors of its kind. A folder stands for its event files if
  /// it holds no model, or if `tag` is given and is no tensor of that model.
  explicit InputFile(const ReadArguments& arguments, const Conversion& conversion = {},
                     const std::optional<std::string>& tag = {});

  bool has_records() const { return stream_.has_records(); }

  /// What to call a tensor that is the whole file.
  std::string stem() const;

  /// Gives nothing at the end.
  std::optional<Weights> next();
  Weights whole();

  /// The tensor that --tensor names, or without that, the only one.
  Chosen choose(const std::optional<std::string>& tensor);

  /// In a run's folder of several event files, the name of the one that is being read; else empty.
  std::string event_file() const;

  /// How an ExampleParser would read the Examples that have been read, if they are in a file that
  /// can be read again.
  std::vector<FeatureSpec> feature_specs() const;

  /// Such as "onnx.ModelProto", or "12 records of tensorflow.Example", for what has been read.
  std::string description() const;

  /// Ends the command with a message that follows the file's name.
  [[noreturn]] void refuse(const std::string& message) const;
  [[noreturn]] void refuse_unknown(const std::string& tensor) const;

 private:
  WeightsStream open_first(const std::optional<std::string>& tag);
  void refuse_several_files() const;
  void take_notes(const Weights& weights);
  Chosen the_only_tensor();
  Chosen find_in_records(const std::string& tensor);

  std::string file_;
  WeightsOptions options_;
  std::vector<std::filesystem::path> event_files_;  // of a run's folder, oldest first
  std::size_t current_ = 0;                         // among those
  std::size_t earlier_records_ = 0;
  WeightsStream stream_;
  std::string kind_ = "TFRecord";
};

WeightsOptions options_for(const ReadArguments& arguments, const Conversion& conversion = {});

/// The training step of a record, if it is an event.
std::optional<std::string> step_of(const Weights& record);

/// The permissions for a folder of files that have these: only who may read them may enter it.
inline std::filesystem::perms with_search_bits(std::filesystem::perms of_files) {
  const auto mode = static_cast<unsigned>(of_files);
  return static_cast<std::filesystem::perms>(0700 | mode | (mode & 0444) >> 2);
}

/// An entry's name, or its path if it has none.
inline const std::string& title_of(const WeightEntry& entry) {
  return entry.name.empty() ? entry.path : entry.name;
}

/// Whose TensorProto to write an entry as. Hydrosphere's is TensorFlow's, with fewer dtypes.
inline Dialect output_dialect(const WeightEntry& entry) {
  return entry.dialect == Dialect::onnx ? Dialect::onnx : Dialect::tensorflow;
}

}  // namespace tensorwire::cli
