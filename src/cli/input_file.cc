#include "cli/input_file.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "cli/failure.h"
#include "cli/print/output.h"
#include "model/locate.h"

namespace tensorwire::cli {
namespace {

// As many as there is memory to keep track of, so that more are refused by name.
std::size_t default_max_tensors() {
  constexpr std::size_t most_for_each = 800;
  auto memory = static_cast<rlim_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) memory = std::min(memory, limit.rlim_cur);
  }
  return memory / most_for_each;
}

detail::model::OpenOptions open_options(const ReadArguments& arguments) {
  detail::model::OpenOptions options;
  DecodeOptions& decoding = options.weights.decode;
  decoding.lenient = arguments.lenient;
  decoding.external_data_dir = arguments.data_dir;
  decoding.limits.max_tensors = arguments.max_tensors.value_or(default_max_tensors());
  if (arguments.max_bytes) {
    decoding.limits.max_decoded_bytes = decoding.limits.max_fill_bytes = *arguments.max_bytes;
  }
  options.schemas = arguments.descriptor_set.empty()
                        ? detail::model::Schemas::shipped()
                        : detail::model::Schemas::with_set(arguments.descriptor_set).value();
  if (arguments.type.empty()) return options;
  auto type = options.schemas->named(arguments.type);
  if (!type && type.error().code == ErrorCode::not_found) {
    throw Failure(type.error().message, bad_usage_status);
  }
  options.type = std::move(type).value();
  return options;
}

}  // namespace

InputFile::InputFile(const ReadArguments& arguments, Wanted wanted, std::optional<DType> dtype)
    : label_(arguments.file == "-" ? "standard input" : arguments.file) {
  detail::model::OpenOptions options = open_options(arguments);
  options.weights.decode.convert_to = dtype;
  options.weights_only = wanted == Wanted::weights;
  stream_ = (arguments.file == "-" ? detail::model::DocumentStream::open(
                                         detail::model::File(dup(STDIN_FILENO)), label_, options)
                                   : detail::model::DocumentStream::open(arguments.file, options))
                .value();
  if (arguments.file != "-") file_ = detail::model::file_named_by(arguments.file).value();
}

DocumentPointer InputFile::with_notes_told(DocumentPointer document) {
  if (document == nullptr) return document;
  kind_ = document->kind;
  for (const std::string& note : document->notes) tell(note);
  return document;
}

Chosen InputFile::choose(const std::optional<std::string>& tensor) {
  if (!tensor) return the_only_tensor();
  if (has_records()) return find_in_records(*tensor);
  DocumentPointer document = next();
  const std::size_t index = find_tensor(*document, *tensor).value();
  return {std::move(document), index};
}

Chosen InputFile::the_only_tensor() {
  std::size_t count = 0;
  std::size_t attributes = 0;
  Chosen chosen{};
  while (const DocumentPointer document = next()) {
    for (std::size_t i = 0; i < document->size(); ++i) {
      if (document->origin(i).part == detail::model::Part::component) continue;
      const bool is_attribute = document->info(i).encoding == Encoding::attribute;
      if (!is_attribute || count == 0) chosen = {document, i};
      ++count;
      if (is_attribute) ++attributes;
    }
  }
  // Constants in attributes do not make the choice of the only TensorProto doubtful.
  if (count == 1 || count - attributes == 1) return chosen;
  refuse("this " + (has_records() ? "TFRecord file" : description()) + " holds " +
         count_text(count, "tensor") +
         (count == 0 ? "" : "; choose one with --tensor, or write all with --all or `extract`"));
}

Chosen InputFile::find_in_records(const std::string& tensor) {
  std::optional<Chosen> found;
  while (const DocumentPointer document = next()) {
    const auto index = find_tensor(*document, tensor);
    if (!index && !document->namesakes(tensor).empty()) throw Exception(index.error());
    if (!index) continue;
    if (found) {
      refuse("several records have a tensor named " + escaped(tensor) +
             "; give --tensor a path, such as " + escaped(found->document->path(found->index)));
    }
    found = {document, *index};
    if (document->name(*index) != tensor) break;
  }
  if (!found) refuse_unknown(tensor);
  return *found;
}

void InputFile::refuse_unknown(const std::string& tensor) const {
  refuse("no tensor has the path or name " + escaped(tensor) + "; `tensorwire list` shows them");
}

std::string InputFile::description() const {
  if (!has_records()) return escaped(kind_);
  const std::string records = count_text(stream_->records_read(), "record");
  return kind_ == "TFRecord" ? records : records + " of " + escaped(kind_);
}

void InputFile::refuse(const std::string& message) const {
  throw Failure(escaped(label_) + ": " + message);
}

Result<std::size_t> find_tensor(const Document& document, const std::string& tensor) {
  auto index = document.find(tensor);
  for (std::size_t i = 0; !index && tensor.find('\\') != std::string::npos && i < document.size();
       ++i) {
    if (escaped(document.path(i)) == tensor) return i;
    if (escaped(document.name(i)) == tensor) return document.find(document.name(i));
  }
  return index;
}

detail::model::Allowance check_total_size(const Document& document) {
  detail::model::Allowance allowance(document.options().limits);
  for (std::size_t i = 0; i < document.size(); ++i) {
    if (!document.has_values(i)) continue;
    // Any other fault is the tensor's own, and is reported when that is read.
    const auto charged = document.charge(i, document.converted_dtype(i), allowance);
    if (!charged && charged.error().code == ErrorCode::limit_exceeded) charged.value();
  }
  return allowance;
}

}  // namespace tensorwire::cli
