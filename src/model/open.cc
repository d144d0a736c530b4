#include "model/open.h"

#include <system_error>

#include "formats/npy/header.h"
#include "formats/open_source.h"
#include "formats/signatures.h"
#include "formats/tfrecord/reader.h"
#include "model/locate.h"
#include "model/sources/sources.h"
#include "model/text/text_encoding.h"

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

// For a file whose content says nothing, as when it is damaged.
Container container_named(const fs::path& path) {
  const std::string extension = lower_case(path.extension().native());
  return extension == ".safetensors" ? Container::safetensors
         : extension == ".npz"       ? Container::zip
         : extension == ".index"     ? Container::checkpoint_index
                                     : Container::none;
}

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
  if (is_named_as_records(path))
    return "named as a TFRecord file, but record 0 at byte 0 has a damaged or cut header";
  if (is_named_as_shard(path))
    return "a data file of a TensorFlow checkpoint, whose .index is missing";
  return std::nullopt;
}

// Content comes first, since files get renamed. Protobuf has no signature and can start as anything
// does, so a message that fits a type perfectly wins over every guess.
class FileReader {
 public:
  FileReader(Document& document, const OpenOptions& options, fs::path path, Content file,
             FileEnds ends)
      : document_(document),
        options_(options),
        path_(std::move(path)),
        file_(std::move(file)),
        ends_(std::move(ends)) {}

  Status read() {
    if (file_->size() == 0) return fail(ErrorCode::malformed, 0, "it is empty");
    if (starts_as_npy(ends_.head())) return add_npy(document_, file_);
    const Container container = container_of(ends_.head(), ends_.tail());
    if (container != Container::none) refusal_ = add_container(container);
    if (container != Container::none && (refusal_ || document_.size() != 0)) return refusal_;
    if (file_->size() > max_message_size) {
      return other_than_message(fail(ErrorCode::limit_exceeded, 0,
                                     "it is 2 GiB or more, which no protobuf message can be"));
    }

    auto image = options_.may_map ? MessageImage::mapping(file_) : MessageImage::of(file_);
    TW_TRY(image);
    const bool may_be_text = could_be_text(ends_.first);
    if (!image->is_message()) {
      if (!may_be_text && (!refusal_ || foreign_format(ends_.head())))
        return other_than_message({});
      TW_TRY(image->close_gaps_outside({}));
    }
    const auto types = options_.type ? std::vector{*options_.type} : options_.schemas->candidates();
    TW_TRY(types);
    auto readings =
        read_as_each(as_chars(image->bytes()), *types, options_.schemas->has_own_types());
    if (!has_perfect(readings)) {
      if (may_be_text) {
        TW_TRY(image->close_gaps_outside({}));
        const auto text = as_text(as_chars(image->bytes()));
        TW_TRY(text);
        if (*text) return add_text(**text, *types);
      }
      if (!refusal_ || foreign_format(ends_.head())) return other_than_message({});
      if (!options_.type && (known_by_name(path_) || container_named(path_) != Container::none)) {
        return other_than_message({});
      }
    }
    auto identity = options_.type ? std::move(readings.front())
                                  : choose_type(std::move(readings), as_chars(image->bytes()),
                                                path_.filename().native());
    TW_TRY(identity);
    return add_model(std::move(*image), std::move(*identity), false);
  }

 private:
  Status add_container(Container container) {
    switch (container) {
      case Container::safetensors: return add_safetensors(document_, file_);
      case Container::zip: return add_npz(document_, file_);
      case Container::checkpoint_index: return add_checkpoint(document_, *file_, path_);
      default: return it_is("a TFRecord file, a series of messages; use RecordReader");
    }
  }

  // Says what a file is that is no good message.
  Status other_than_message(std::optional<Error> otherwise) {
    if (!refusal_) return refusal_;
    if (const auto foreign = foreign_format(ends_.head())) return it_is(*foreign);
    if (const auto kind = known_by_name(path_)) return it_is(*kind);
    if (container_named(path_) != Container::none) return add_container(container_named(path_));
    return *otherwise;
  }

  Status add_text(const std::string& text, std::span<const MessageType> types) {
    if (!options_.type) {
      if (auto added = add_safetensors_shards(document_, text, path_)) return *added;
    }
    auto reading = identify_text(text, types, *options_.schemas, document_.options().lenient);
    if (!reading) {
      if (const auto foreign = foreign_text(text)) return it_is(*foreign);
      if (const auto foreign = foreign_format(ends_.head())) return it_is(*foreign);
      return std::move(reading).error();
    }
    return add_model(MessageImage::of(std::move(reading->wire)), std::move(reading->identity),
                     true);
  }

  Status add_model(MessageImage image, Identity identity, bool is_from_text) {
    const bool is_saved_model =
        identity.type.name == "tensorflow.SavedModel" && path_.stem() == "saved_model";
    const bool is_meta_graph = path_.extension() == ".meta";
    const std::size_t constants = document_.size();
    TW_TRY(add_message(document_, {std::move(image), std::move(identity), options_.schemas,
                                   options_.type.has_value(), is_from_text}));
    if (is_saved_model) {
      const std::size_t end = document_.size();
      const auto found = add_variables(document_, path_);
      TW_TRY(found);
      for (std::size_t i = constants; *found && i < end; ++i) document_.set_part(i, Part::constant);
    }
    if (std::error_code ignored;
        is_meta_graph && exists(fs::path(path_).replace_extension(".index"), ignored)) {
      document_.notes.push_back(variables_are_in(fs::path(path_).replace_extension()));
    }
    return {};
  }

  Document& document_;
  const OpenOptions& options_;
  fs::path path_;  // empty if the file has none
  Content file_;
  FileEnds ends_;
  Status refusal_;  // by the reader of the format whose signature the file has
};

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

Result<std::unique_ptr<DocumentStream>> open_file(File file, const fs::path& path,
                                                  const std::string& label, OpenOptions options) {
  if (!options.schemas) options.schemas = Schemas::shipped();
  const DecodeOptions& decoding = options.weights.decode;
  constexpr std::size_t enough_to_inflate = 4096;
  Content content;
  if (const auto size = seekable_size(file)) {
    std::vector<std::byte> head(std::min(*size, enough_to_inflate));
    TW_TRY(file.read_at(0, head));
    if (holds_records(head, path))
      return stream_records(std::move(file), {}, label, std::move(options));
    content = std::make_shared<const FileSource>(std::move(file), *size);
  } else {
    StreamContents stream(file);
    TW_TRY(stream.read_past(0));
    const Bytes head = stream.slices().empty() ? Bytes() : stream.slices().front();
    if (holds_records(head, path))
      return stream_records(std::move(file), head, label, std::move(options));
    auto rest = read_stream(stream, decoding);
    TW_TRY(rest);
    content = std::move(*rest);
  }
  auto ends = FileEnds::of(*content);
  TW_TRY(ends);
  auto document = std::make_shared<Document>(label, options.weights);
  TW_TRY(FileReader(*document, options, path, content, std::move(*ends)).read());
  return {std::make_unique<OneDocument>(std::move(document))};
}

Result<std::unique_ptr<DocumentStream>> open_path(const fs::path& path, OpenOptions options) {
  const auto found = file_named_by(path);
  TW_TRY(found);
  if (options.weights_only && found->stem() == "saved_model") {
    auto document = std::make_shared<Document>(path.native(), options.weights);
    const auto has_variables = add_variables(*document, *found);
    TW_TRY(has_variables);
    if (*has_variables) return {std::make_unique<OneDocument>(std::move(document))};
  }
  auto file = File::open_for_reading(*found);
  TW_TRY(file);
  offer_folders(*found, options.weights.decode);
  return open_file(std::move(*file), *found, path.native(), std::move(options));
}

}  // namespace

Result<std::unique_ptr<DocumentStream>> DocumentStream::open(const fs::path& path,
                                                             OpenOptions options) {
  auto stream = open_path(path, std::move(options));
  if (!stream) return in_context(path.native(), std::move(stream).error());
  return stream;
}

Result<std::unique_ptr<DocumentStream>> DocumentStream::open(File file, std::string label,
                                                             OpenOptions options) {
  auto stream = open_file(std::move(file), {}, label, std::move(options));
  if (!stream) return in_context(label, std::move(stream).error());
  return stream;
}

Result<DocumentPointer> open_document(const fs::path& path, const OpenOptions& options) {
  const auto stream = DocumentStream::open(path, options);
  TW_TRY(stream);
  if (!(*stream)->has_records()) return (*stream)->next();
  return in_context(path.native(),
                    it_is("a TFRecord file, a series of messages; use RecordReader"));
}

}  // namespace tensorwire::detail::model
