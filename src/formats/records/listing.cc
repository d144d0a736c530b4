#include "formats/records/records.h"
#include "formats/tfrecord/reader.h"

namespace tensorwire::detail::formats {
namespace {

class RecordStream final : public DocumentStream {
 public:
  RecordStream(RecordReader reader, std::string label, ModelFiles files, WeightsOptions options,
               std::shared_ptr<const MessageTypes> types, std::vector<MessageType> candidates)
      : reader_(std::move(reader)),
        label_(std::move(label)),
        files_(std::move(files)),
        options_(std::move(options)),
        types_(std::move(types)),
        candidates_(std::move(candidates)),
        usual_type_(types_->stated),
        unmatched_(options_.include) {}

  bool has_records() const override { return true; }
  std::size_t records_read() const override { return number_; }

  Result<DocumentPointer> next() override {
    auto document = new_document();
    const auto added = add_next(*document);
    if (!added) return document->about_file(added.error());
    return *added ? filtered(std::move(document)) : nullptr;
  }

  Result<DocumentPointer> rest() override {
    auto document = new_document();
    while (true) {
      const auto added = add_next(*document);
      if (!added) return document->about_file(added.error());
      if (!*added) break;
    }
    document->metadata.clear();  // an event's step says nothing of the whole file
    return filtered(std::move(document));
  }

 private:
  static DocumentPointer filtered(std::shared_ptr<Document> document) {
    document->apply_patterns();
    return document;
  }

  std::shared_ptr<Document> new_document() const {
    auto document = std::make_shared<Document>(label_, options_);
    document->files = files_;
    document->kind = usual_type_ ? usual_type_->name : "TFRecord";
    return document;
  }

  // False at the end. The framing of a record that is no good message is sound, so the others are
  // still read.
  Result<bool> add_next(Document& document) {
    const auto record = is_unfinished_ ? std::optional<Bytes>() : reader_.next();
    if (!record && is_still_being_written()) {
      is_unfinished_ = true;
      document.weights_fault = record.error();
      document.notes.push_back("note: " + printable(label_) + " ends inside record " +
                               std::to_string(number_) + ", which starts at byte " +
                               std::to_string(record.error().offset) +
                               "; it is cut, or still being written");
      return true;
    }
    TW_TRY(record);
    if (!*record && !unmatched_.empty()) {
      return fail(ErrorCode::not_found, 0, "no tensor matches the pattern \"",
                  printable(unmatched_.front()), "\"");
    }
    if (!*record) return false;
    const std::string path = "record[" + std::to_string(number_++) + ']';
    const std::string_view wire = as_chars(**record);
    document.files.add_size(wire.size());
    if (wire.empty() && !usual_type_) return true;
    auto identity = identify(wire);
    if (!identity) {
      // A later record may show the type, but a file of something else is not gone through to its
      // end.
      constexpr std::size_t most_unknown = 16;
      if (number_ > most_unknown) return in_context(path, std::move(identity).error());
      return add_bad(document, path, std::move(identity).error());
    }

    const std::size_t first = document.size();
    auto added = list_message(
        document, {MessageImage::of(std::string(wire)), std::move(*identity), types_, false, path});
    if (added) {
      strike_matched_patterns(document, first);
      return true;
    }
    if (added.error().code == ErrorCode::limit_exceeded)
      return in_context(path, std::move(added).error());
    document.truncate(first);
    return add_bad(document, path, std::move(added).error());
  }

  // TensorBoard's files are read while training appends to them. Any other file that is cut has
  // lost records.
  bool is_still_being_written() {
    return usual_type_ && usual_type_->name == event_type && ends_inside_record(reader_);
  }

  void strike_matched_patterns(const Document& document, std::size_t first) {
    for (std::size_t i = first; i < document.size() && !unmatched_.empty(); ++i) {
      std::erase_if(unmatched_, [&](const std::string& pattern) {
        return matches_any(pattern, {document.name(i), document.alias(i), document.path(i)});
      });
    }
  }

  static Result<bool> add_bad(Document& document, const std::string& path, Error error) {
    TW_TRY(document.add(path, "", Item::bad(std::move(error))));
    return true;
  }

  // Files hold one type, so the first record that shows it speaks for those that are too small to.
  Result<Identity> identify(std::string_view wire) {
    std::optional<Identity> usual;
    if (usual_type_) {
      usual = Identity{*usual_type_, measure_fit(wire, *usual_type_)};
      if (types_->stated || (usual->fit.faults() == 0 && usual->fit.damage.empty())) return *usual;
    }
    auto best =
        choose_type(read_as_each(wire, candidates_, types_->schemas->has_own_types()), wire, "");
    if (usual && (!best || !best->fit.is_perfect())) return *usual;
    // An Example whose features have no values says too little to be told from other types, but
    // Examples are what records nearly always hold.
    if (!usual && (!best || !best->fit.is_perfect() || !types_->schemas->has_own_types())) {
      constexpr std::size_t fields_down_to_a_key = 3;
      const MessageType example = types_->schemas->find(std::string(example_type));
      const WireFit fit = measure_fit(wire, example);
      if (fit.faults() == 0 && fit.damage.empty() && fit.fields >= fields_down_to_a_key)
        best = Identity{example, fit};
    }
    if (best) usual_type_ = best->type;
    return best;
  }

  RecordReader reader_;
  std::string label_;
  ModelFiles files_;
  WeightsOptions options_;
  std::shared_ptr<const MessageTypes> types_;
  std::vector<MessageType> candidates_;
  std::optional<MessageType> usual_type_;
  std::vector<std::string> unmatched_;  // the patterns of `include` that have matched nothing yet
  std::size_t number_ = 0;
  bool is_unfinished_ = false;
};

}  // namespace

Result<std::unique_ptr<DocumentStream>> stream_records(File file, Bytes head, std::string label,
                                                       ModelFiles files,
                                                       const WeightsOptions& options,
                                                       std::shared_ptr<const MessageTypes> types) {
  RecordReadOptions reading;
  // A small limit is meant for the values, and must leave room for the names around them.
  constexpr std::size_t room_for_names = std::size_t{1} << 20;
  reading.max_record_bytes =
      std::clamp(options.decode.limits.max_decoded_bytes, room_for_names, reading.max_record_bytes);
  auto reader = open_records(std::move(file), head, "", reading);
  TW_TRY(reader);
  auto candidates = types->candidates();
  TW_TRY(candidates);
  return {std::make_unique<RecordStream>(std::move(*reader), std::move(label), std::move(files),
                                         options, std::move(types), std::move(*candidates))};
}

}  // namespace tensorwire::detail::formats
