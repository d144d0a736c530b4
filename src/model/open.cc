#include "model/open.h"

#include "formats/protobuf/schemas.h"
#include "formats/records/records.h"
#include "formats/table.h"
#include "formats/tfrecord/reader.h"
#include "model/locate.h"

namespace tensorwire::detail::model {
namespace {

namespace fs = std::filesystem;

class OneDocument final : public DocumentStream {
 public:
  explicit OneDocument(DocumentPointer document) : document_(std::move(document)) {}

  bool has_records() const override { return false; }
  Result<DocumentPointer> next() override { return std::exchange(document_, nullptr); }
  Result<DocumentPointer> rest() override { return next(); }

 private:
  DocumentPointer document_;
};

Error it_is(std::string_view what) { return fail(ErrorCode::unsupported, 0, "it is ", what); }

Error it_is_records() { return it_is("a TFRecord file, a series of messages; use RecordReader"); }

bool is_named_as_records(const fs::path& path) {
  const std::string name = lower_case(path.filename().native());
  return name.find(".tfrecord") != std::string::npos ||
         name.find(".tfevents.") != std::string::npos;
}

// One of no records has only its name to show for it.
bool holds_records(Bytes head, const fs::path& path) {
  return sniff_records(head) ||
         (is_named_as_records(path) && (head.empty() || as_chars(head).starts_with("\x1f\x8b") ||
                                        as_chars(head).starts_with("\x78\x9c")));
}

std::optional<std::string_view> known_by_name(const fs::path& path) {
  if (path.filename() == "fingerprint.pb" || path.filename() == "keras_metadata.pb") {
    return "a SavedModel's side file, which holds no tensor; name its folder";
  }
  if (is_named_as_records(path)) {
    return "named as a TFRecord file, but record 0 at byte 0 has a damaged or cut header";
  }
  if (is_named_as_shard(path))
    return "a data file of a TensorFlow checkpoint, whose .index is missing";
  return std::nullopt;
}

// Content comes first, since files get renamed. The name only helps to say what a bad file is.
Result<std::shared_ptr<Document>> list_file(InputFile file, const std::string& label,
                                            const ModelFiles& files,
                                            const WeightsOptions& options) {
  if (file.content->size() == 0) return fail(ErrorCode::malformed, 0, "it is empty");
  std::shared_ptr<Document> document;
  const auto list_as = [&](const Format& format) {
    document = std::make_shared<Document>(label, options);
    document->format = &format;
    document->files = files;
    return format.list(*document, file);
  };

  std::optional<Error> refusal;
  for (const Format& format : format_table<Format>) {
    if (refusal || !format.matches(file.ends)) continue;
    auto listed = list_as(format);
    if (listed && *listed) return document;
    if (!listed) refusal = std::move(listed).error();
  }
  if (const auto foreign = foreign_format(file.ends.head()); foreign && !refusal)
    refusal = it_is(*foreign);

  const Format& protobuf = format_table<Format>.back();
  const Format* named = options.type.empty() ? format_named_by<Format>(file.path) : nullptr;
  if (named == &protobuf || has_extension(file.path, NpyFormat::extensions)) named = nullptr;
  if (const auto kind = known_by_name(file.path); kind && !refusal && options.type.empty())
    refusal = it_is(*kind);
  file.looks_like_another = refusal || named != nullptr;
  auto listed = list_as(protobuf);
  if (!listed && refusal && signature_of(file.ends) != nullptr) return *refusal;
  if (listed && !*listed) listed = refusal ? *refusal : list_as(*named);
  TW_TRY(listed);
  if (!*listed) return it_is("not what its name says");
  return document;
}

Result<DocumentPointer> document_of(InputFile file, const std::string& label,
                                    const ModelFiles& files, const WeightsOptions& options) {
  auto ends = FileEnds::of(*file.content);
  TW_TRY(ends);
  file.ends = std::move(*ends);
  const auto document = list_file(std::move(file), label, files, options);
  TW_TRY(document);
  if (auto unmatched = (*document)->unmatched_pattern()) return std::move(*unmatched);
  (*document)->apply_patterns();
  return DocumentPointer(*document);
}

// Setting the shipped schemas up takes time, so it waits until a message is met.
Result<std::shared_ptr<const MessageTypes>> stated_types(const WeightsOptions& options) {
  if (options.type.empty() && options.descriptor_set.empty()) return {nullptr};
  return MessageTypes::of(options);
}

// A pipe such as /dev/stdin has no folder that the user meant to offer.
void offer_folders(const fs::path& path, DecodeOptions& options) {
  std::error_code problem;
  if (!is_regular_file(path, problem)) return;
  if (options.external_data_dir.empty()) {
    options.external_data_dir = fs::absolute(path, problem).parent_path();
  }
  const fs::path resolved = fs::canonical(path, problem);
  if (!options.linked_data_dir && !problem) options.linked_data_dir = resolved.parent_path();
}

Result<std::unique_ptr<DocumentStream>> stream_of(File file, InputFile input,
                                                  const std::string& label,
                                                  const WeightsOptions& options) {
  ModelFiles files;
  constexpr std::size_t enough_to_inflate = 4096;
  const auto size = seekable_size(file);
  files.add_first(file, input.path, size.value_or(0));
  StreamContents stream(file);
  std::vector<std::byte> start(std::min(size.value_or(0), enough_to_inflate));
  TW_TRY(size ? file.read_at(0, start) : stream.read_past(0));
  const Bytes taken = stream.slices().empty() ? Bytes() : stream.slices().front();

  if (holds_records(size ? start : taken, input.path)) {
    const auto types = input.types != nullptr ? input.types : MessageTypes::of({});
    TW_TRY(types);
    return stream_records(std::move(file), taken, label, std::move(files), options, *types);
  }
  if (size) {
    input.content = std::make_shared<const FileSource>(std::move(file), *size);
  } else {
    auto rest = read_stream(stream, options.decode);
    TW_TRY(rest);
    input.content = std::move(*rest);
    files.add_size(input.content->size());
  }
  auto document = document_of(std::move(input), label, files, options);
  TW_TRY(document);
  return {std::make_unique<OneDocument>(std::move(*document))};
}

// Returns `open(input)`, whose errors are given the label.
template <class Open>
auto opened(const std::string& label, const WeightsOptions& options, Open open)
    -> decltype(open(InputFile())) {
  auto types = stated_types(options);
  TW_TRY(types);
  auto result = open(InputFile{.content = nullptr, .ends = {}, .types = std::move(*types)});
  if (!result) return in_context(label, std::move(result).error());
  return result;
}

}  // namespace

Result<std::unique_ptr<DocumentStream>> open_stream(const fs::path& path,
                                                    const WeightsOptions& options, bool may_map) {
  return opened(path, options, [&](InputFile input) -> Result<std::unique_ptr<DocumentStream>> {
    auto found = file_named_by(path);
    TW_TRY(found);
    auto file = File::open_for_reading(*found);
    TW_TRY(file);
    WeightsOptions beside = options;
    offer_folders(*found, beside.decode);
    std::error_code ignored;
    input.stands_for_folder = is_directory(path, ignored);
    input.may_map = may_map;
    input.path = std::move(*found);
    return stream_of(std::move(*file), std::move(input), path, beside);
  });
}

Result<std::unique_ptr<DocumentStream>> open_stream(File file, const std::string& label,
                                                    const WeightsOptions& options) {
  return opened(label, options, [&](InputFile input) {
    return stream_of(std::move(file), std::move(input), label, options);
  });
}

Result<DocumentPointer> open_document(const fs::path& path, const WeightsOptions& options,
                                      bool may_map) {
  const auto stream = open_stream(path, options, may_map);
  TW_TRY(stream);
  return (*stream)->has_records() ? in_context(path.native(), it_is_records()) : (*stream)->next();
}

Result<DocumentPointer> open_document(Content content, const std::string& label,
                                      const WeightsOptions& options) {
  return opened(label, options, [&](InputFile input) -> Result<DocumentPointer> {
    const auto head = content->read_string(0, std::min(content->size(), signature_head_size));
    TW_TRY(head);
    if (starts_as_records(bytes_of(*head))) return it_is_records();
    ModelFiles files;
    files.add_size(content->size());
    input.content = std::move(content);
    return document_of(std::move(input), label, files, options);
  });
}

}  // namespace tensorwire::detail::model
