#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <string>

#include "core/text.h"
#include "formats/tfrecord/compressor.h"
#include "formats/tfrecord/framing.h"
#include "formats/tfrecord/reader.h"
#include "formats/tfrecord/record_file.h"

namespace tensorwire {
namespace detail::formats {
namespace {

// Records that follow a damaged one could never be read, so the whole file is read first.
Status check_can_append(const File& file, Compression compression) {
  File copy(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0));
  if (copy.descriptor() < 0) return system_error("open the file");
  auto reader = open_records(std::move(copy), {}, "");
  TW_TRY(reader);
  for (bool has_more = true; has_more;) {
    const auto record = reader->next();
    TW_TRY(record);
    has_more = record->has_value();
  }
  if (reader->compression() != compression) {
    return fail(ErrorCode::unsupported, 0, "the file's compression is ",
                to_string(reader->compression()), ", and the writer's is ", to_string(compression));
  }
  if (compression != Compression::zlib) return {};
  return fail(ErrorCode::unsupported, 0,
              "TensorFlow would ignore a second zlib stream; gzip has no such limit");
}

}  // namespace

class RecordOutput {
 public:
  RecordOutput(std::string name, RecordFile file, Compression compression)
      : name_(std::move(name)),
        file_(std::move(file)),
        compression_(compression),
        compressor_(compression,
                    [this](Bytes bytes) {
                      size_ += bytes.size();
                      return file_.write(bytes);
                    }),
        size_(file_.size()) {
    stops_.fill({size_, {}});
  }
  RecordOutput(const RecordOutput&) = delete;
  RecordOutput& operator=(const RecordOutput&) = delete;

  ~RecordOutput() {
    // The child of a fork has a copy of the gathered records, which are the parent's to write.
    if (getpid() != process_) return;
    if (!is_over_ && !failure_) {
      if (has_records_ && !guarded([&] { return end_stream(); })) cut_to_whole_records();
      keep_what_was_written();
    }
    file_.unlock();
  }

  Status write(const Input& record) {
    return attempt([&]() -> Status {
      std::uint64_t size = 0;
      for (const Bytes slice : record.slices()) size += slice.size();
      // Should a large record fail, the small ones before it are safe.
      if (size >= piece_size && !gathered_.empty()) TW_TRY(add_stop());
      const Bytes length = std::as_bytes(std::span(&size, 1));
      TW_TRY(put_with_checksum({&length, 1}));
      TW_TRY(put_with_checksum(record.slices()));
      if (since_stop_ >= piece_size) TW_TRY(add_stop());
      has_records_ = true;
      return {};
    });
  }

  Status flush() {
    return attempt([&]() -> Status {
      // Ending a gzip member leaves a whole file. A zlib stream can end only once.
      if (compression_ == Compression::gzip) TW_TRY(end_stream());
      TW_TRY(add_stop());
      file_.take_partial_name();
      return {};
    });
  }

  Status close() {
    return attempt([&]() -> Status {
      TW_TRY(end_stream());
      TW_TRY(add_stop());
      TW_TRY(file_.commit());
      is_over_ = true;
      return {};
    });
  }

  Status discard() {
    is_over_ = true;
    Status done = file_.discard();
    if (!done) return in_context(name_, std::move(done).error());
    return {};
  }

 private:
  // A place between two records at which the file can be cut. With `ending` added, it is whole.
  struct Stop {
    std::size_t size = 0;
    std::string ending;
  };

  static constexpr std::size_t piece_size = std::size_t{64} << 10;

  // The first failure is the answer to every later call.
  template <class Step>
  Status attempt(Step step) {
    if (!failure_) {
      Status done = guarded(step);
      if (done) return {};
      failure_ = std::move(done).error();
      cut_to_whole_records();
      keep_what_was_written();
    }
    Error error = in_context(name_, *failure_);
    if (file_.partial_name().empty()) return error;
    return extended(std::move(error), "; what was written is in ",
                    printable(file_.partial_name().native()));
  }

  Status put_with_checksum(std::span<const Bytes> slices) {
    Checksum checksum = Checksum::crc32c();
    for (const Bytes slice : slices) {
      checksum.add(slice);
      TW_TRY(put(slice));
    }
    const std::uint32_t stored = masked_crc(checksum.value);
    return put(std::as_bytes(std::span(&stored, 1)));
  }

  Status put(Bytes bytes) {
    since_stop_ += bytes.size();
    if (gathered_.size() + bytes.size() > 2 * piece_size) TW_TRY(pass_gathered());
    if (bytes.size() > 2 * piece_size) return compressor_.write(bytes);
    gathered_ += as_chars(bytes);
    return {};
  }

  Status pass_gathered() {
    TW_TRY(compressor_.write(bytes_of(gathered_)));
    gathered_.clear();
    return {};
  }

  Status end_stream() {
    TW_TRY(pass_gathered());
    return compressor_.finish();
  }

  Status add_stop() {
    TW_TRY(pass_gathered());
    auto ending = compressor_.pause();
    TW_TRY(ending);
    since_stop_ = 0;
    if (size_ != stops_[0].size) stops_[1] = std::exchange(stops_[0], {size_, std::move(*ending)});
    return {};
  }

  // On a full disk the last stop may leave no room for its ending, and then the one before it does.
  void cut_to_whole_records() noexcept {
    if (file_.is_stream()) return;
    static_cast<void>(guarded([&]() -> Status {
      if (compression_ == Compression::none) return file_.cut_to(end_of_plain_records());
      for (const Stop& stop : stops_) {
        TW_TRY(file_.cut_to(stop.size));
        if (file_.write(bytes_of(stop.ending))) break;
      }
      return {};
    }));
  }

  std::size_t end_of_plain_records() const {
    const std::size_t size = file_.size();
    std::size_t end = std::min(stops_[0].size, size);
    std::uint64_t length = 0;
    while (size - end >= record_framing_size &&
           file_.file().read_at(end, std::as_writable_bytes(std::span(&length, 1))) &&
           length <= size - end - record_framing_size) {
      end += length + record_framing_size;
    }
    return end;
  }

  void keep_what_was_written() noexcept {
    if (has_records_) return file_.take_partial_name();
    if (!file_.partial_name().empty()) static_cast<void>(guarded([&] { return file_.discard(); }));
  }

  std::string name_;
  RecordFile file_;
  Compression compression_;
  Compressor compressor_;
  std::size_t size_;            // of the file
  std::string gathered_;        // bytes that the compressor has not had yet
  std::size_t since_stop_ = 0;  // uncompressed bytes
  std::array<Stop, 2> stops_;   // the latest first
  pid_t process_ = getpid();
  bool has_records_ = false;
  bool is_over_ = false;
  std::optional<Error> failure_;
};

namespace {

Status no_writer() {
  return fail(ErrorCode::io, 0, "the writer has been closed, discarded or moved from");
}

}  // namespace
}  // namespace detail::formats

using namespace detail::formats;

RecordWriter::RecordWriter(std::unique_ptr<RecordOutput> output) noexcept
    : output_(std::move(output)) {}
RecordWriter::RecordWriter(RecordWriter&& other) noexcept = default;
RecordWriter& RecordWriter::operator=(RecordWriter&& other) noexcept = default;
RecordWriter::~RecordWriter() = default;

Result<RecordWriter> RecordWriter::create(const std::filesystem::path& path,
                                          const RecordWriteOptions& options) {
  return guarded([&]() -> Result<RecordWriter> {
    auto file = RecordFile::open(path, options.append);
    if (!file) return in_context(path.native(), std::move(file).error());
    if (file->size() != 0) {
      if (Status checked = check_can_append(file->file(), options.compression); !checked) {
        return in_context(path.native() + ": cannot append", std::move(checked).error());
      }
    }
    return RecordWriter(
        std::make_unique<RecordOutput>(path.native(), std::move(*file), options.compression));
  });
}

Result<void> RecordWriter::write(Input record) {
  return guarded([&] { return output_ ? output_->write(record) : no_writer(); });
}

Result<void> RecordWriter::flush() {
  return guarded([&] { return output_ ? output_->flush() : no_writer(); });
}

Result<void> RecordWriter::close() {
  return guarded([&]() -> Result<void> {
    if (!output_) return no_writer();
    TW_TRY(output_->close());
    output_.reset();
    return {};
  });
}

Result<void> RecordWriter::discard() {
  return guarded([&] { return output_ ? std::exchange(output_, {})->discard() : no_writer(); });
}

}  // namespace tensorwire
