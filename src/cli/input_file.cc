#include "input_file.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "failure.h"
#include "print/output.h"
#include "tensorwire/records.h"

namespace tensorwire::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* standard_input = "standard input";

// As many as there is memory to keep track of, so that a file with more gets a clear error.
std::size_t default_max_tensors() {
  constexpr std::size_t most_for_each = 800;
  auto memory = static_cast<rlim_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) memory = std::min(memory, limit.rlim_cur);
  }
  return memory / most_for_each;
}

// A name is events.out.tfevents.SECONDS.HOST, so the numbers in it give the order. There are none
// if the path is no folder.
std::vector<fs::path> event_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const bool is_named_so =
        entry.path().filename().native().find(".tfevents.") != std::string::npos;
    if (is_named_so && entry.is_regular_file(ignored)) files.push_back(entry.path());
  }
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

// The path or name may also be escaped, as a listing prints it.
Result<std::size_t> find_tensor(const Weights& weights, const std::string& tensor) {
  auto index = weights.find(tensor);
  if (index || tensor.find('\\') == std::string::npos) return index;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const WeightEntry entry = weights.entry(i);
    if (escaped(entry.path) == tensor) return i;
    if (escaped(entry.name) == tensor) return weights.find(entry.name);
  }
  return index;
}

}  // namespace

WeightsOptions options_for(const ReadArguments& arguments, const Conversion& conversion) {
  WeightsOptions options{.include = arguments.include,
                         .exclude = arguments.exclude,
                         .type = arguments.type,
                         .descriptor_set = arguments.descriptor_set};
  DecodeOptions& decoding = options.decode;
  decoding.convert_to = conversion.dtype;
  decoding.out_of_range = conversion.out_of_range;
  decoding.lenient = arguments.lenient;
  decoding.external_data_dir = arguments.data_dir;
  decoding.limits.max_tensors = arguments.max_tensors.value_or(default_max_tensors());
  if (arguments.max_bytes) {
    decoding.limits.max_decoded_bytes = decoding.limits.max_fill_bytes = *arguments.max_bytes;
  }
  return options;
}

std::optional<std::string> step_of(const Weights& record) {
  const auto step = record.metadata().find("step");
  const bool is_event = step != record.metadata().end() && record.kind() == "tensorflow.Event";
  return is_event ? std::optional(step->second) : std::nullopt;
}

Result<Tensor> Chosen::read(const Slice& slice, std::optional<DType> dtype) const {
  ReadOptions options{.convert_to = dtype};
  const Shape shape = slice.empty() ? Shape() : weights.entry(index).info.shape;
  for (const auto& [begin, end] : slice) {
    // The library refuses a range for an axis that the tensor does not have.
    const std::size_t axis = options.slice.size();
    options.slice.push_back({begin, end.value_or(axis < shape.rank() ? shape[axis] : begin)});
  }
  Tensor tensor;
  auto read = weights.read_entry(index, tensor, options);
  if (!read) return std::move(read).error();
  return tensor;
}

InputFile::InputFile(const ReadArguments& arguments, const Conversion& conversion,
                     const std::optional<std::string>& tag)
    : file_(arguments.file),
      options_(options_for(arguments, conversion)),
      stream_(open_first(tag)) {}

WeightsStream InputFile::open_first(const std::optional<std::string>& tag) {
  auto stream = file_ == "-" ? WeightsStream::open(STDIN_FILENO, standard_input, options_)
                             : WeightsStream::open(file_, options_);
  const bool is_not_found = !stream && stream.error().code == ErrorCode::not_found;
  if (is_not_found && !options_.type.empty() && stream.error().option == Option::type) {
    refuse_usage(message_of(stream.error()));
  }
  std::vector<fs::path> events = file_ == "-" ? std::vector<fs::path>() : event_files_in(file_);
  if (events.empty()) return std::move(stream).value();
  if (tag) {
    const auto model = open_weights(file_, options_);
    if (model && (find_tensor(*model, *tag) || !model->find_all(*tag).empty()))
      return std::move(stream).value();
  } else if (holds_model(file_)) {
    return std::move(stream).value();
  }
  event_files_ = std::move(events);
  return WeightsStream::open(event_files_.front(), options_).value();
}

std::string InputFile::stem() const {
  return file_ == "-" ? "tensor" : fs::path(file_).stem().native();
}

std::optional<Weights> InputFile::next() {
  std::optional<Weights> weights = stream_.next().value();
  while (!weights && current_ + 1 < event_files_.size()) {
    earlier_records_ += stream_.records_read();
    stream_ = WeightsStream::open(event_files_[++current_], options_).value();
    weights = stream_.next().value();
  }
  if (weights) take_notes(*weights);
  return weights;
}

Weights InputFile::whole() {
  refuse_several_files();
  Weights weights = stream_.rest().value();
  take_notes(weights);
  return weights;
}

void InputFile::take_notes(const Weights& weights) {
  kind_ = weights.kind();
  for (const std::string& note : weights.notes()) tell(note);
}

void InputFile::refuse_several_files() const {
  if (event_files_.size() < 2) return;
  refuse("it is a folder of " + count_text(event_files_.size(), "event file") +
         "; name one, such as " + escaped(event_files_.back().native()));
}

std::string InputFile::event_file() const {
  return event_files_.size() < 2 ? "" : event_files_[current_].filename();
}

std::vector<FeatureSpec> InputFile::feature_specs() const {
  const bool are_examples = kind_ == "tensorflow.Example" || kind_ == "tensorflow.SequenceExample";
  std::error_code ignored;
  if (!has_records() || !are_examples || file_ == "-" || !fs::is_regular_file(file_, ignored))
    return {};
  auto specs = infer_features(file_, stream_.records_read());
  if (specs) return std::move(*specs);
  tell("note: no specs read every record: " + message_of(specs.error()));
  return {};
}

Chosen InputFile::choose(const std::optional<std::string>& tensor) {
  refuse_several_files();
  if (!tensor) return the_only_tensor();
  if (has_records()) return find_in_records(*tensor);
  const Weights weights = whole();
  return {weights, find_tensor(weights, *tensor).value()};
}

Chosen InputFile::the_only_tensor() {
  std::size_t count = 0;
  std::size_t weight_count = 0;
  std::optional<Chosen> chosen;
  while (const auto weights = next()) {
    // What is left of a model that lacks its variables must not pass for its only tensor.
    if (!has_records()) weights->keys().value();
    for (std::size_t i = 0; i < weights->size(); ++i) {
      const WeightRole role = weights->entry(i).role;
      if (role == WeightRole::component) continue;
      if (role == WeightRole::weight || count == 0) chosen = {*weights, i};
      ++count;
      if (role == WeightRole::weight) ++weight_count;
    }
  }
  if (chosen && (count == 1 || weight_count == 1)) return *chosen;
  refuse("this " + (has_records() ? "TFRecord file" : description()) + " holds " +
         count_text(count, "tensor") +
         (count == 0 ? "" : "; choose one with --tensor, or write all with --all or `extract`"));
}

Chosen InputFile::find_in_records(const std::string& tensor) {
  std::optional<Chosen> found;
  while (const auto record = next()) {
    const auto index = find_tensor(*record, tensor);
    if (!index && !record->find_all(tensor).empty()) throw Exception(index.error());
    if (!index) continue;
    if (found) {
      refuse("several records have a tensor named " + escaped(tensor) +
             "; give --tensor a path, such as " + escaped(found->weights.entry(found->index).path));
    }
    found = {*record, *index};
    if (record->entry(*index).name != tensor) break;  // a path is unique
  }
  if (!found) refuse_unknown(tensor);
  return *found;
}

std::string InputFile::description() const {
  if (!has_records()) return escaped(kind_);
  const std::string records = count_text(earlier_records_ + stream_.records_read(), "record");
  return kind_ == "TFRecord" ? records : records + " of " + escaped(kind_);
}

void InputFile::refuse(const std::string& message) const {
  throw Failure((file_ == "-" ? standard_input : escaped(file_)) + ": " + message);
}

void InputFile::refuse_unknown(const std::string& tensor) const {
  refuse("no tensor has the path or name " + escaped(tensor) + "; `tensorwire list` shows them");
}

}  // namespace tensorwire::cli
