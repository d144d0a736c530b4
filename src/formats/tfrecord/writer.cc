#include <optional>
#include <string>

#include "formats/tfrecord/compression.h"
#include "formats/tfrecord/framing.h"

namespace tensorwire {
namespace detail::formats {

class RecordOutput {
 public:
  explicit RecordOutput(const std::filesystem::path& path) : path_(path) {}

  Status open(Compression compression) {
    return attempt([&]() -> Status {
      if (compression != Compression::none) {
        auto deflater = Deflater::create(compression);
        TW_TRY(deflater);
        deflater_ = std::move(*deflater);
      }
      auto file = OutputFile::create(path_);
      TW_TRY(file);
      file_ = std::move(*file);
      return {};
    });
  }

  Status write(const Input& record) {
    return attempt([&]() -> Status {
      std::uint64_t size = 0;
      for (const Bytes slice : record.slices()) size += slice.size();
      const Bytes length = std::as_bytes(std::span(&size, 1));
      TW_TRY(put_with_checksum({&length, 1}));
      return put_with_checksum(record.slices());
    });
  }

  Status close() {
    return attempt([&]() -> Status {
      if (deflater_) TW_TRY(deflater_->finish(*file_));
      return file_->commit();
    });
  }

 private:
  // A failure drops the file at once, and is the answer to every later call.
  template <class Step>
  Status attempt(Step step) {
    if (!failure_) {
      Status done = guarded(step);
      if (done) return {};
      file_.reset();
      failure_ = std::move(done).error();
    }
    return in_context(path_.native(), *failure_);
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
    return deflater_ ? deflater_->write(bytes, *file_) : file_->write(bytes);
  }

  std::filesystem::path path_;
  std::optional<Deflater> deflater_;
  std::optional<OutputFile> file_;
  std::optional<Error> failure_;
};

namespace {

Error no_writer() { return fail(ErrorCode::io, 0, "the writer has been closed, or moved from"); }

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
    auto output = std::make_unique<RecordOutput>(path);
    TW_TRY(output->open(options.compression));
    return RecordWriter(std::move(output));
  });
}

Result<void> RecordWriter::write(Input record) {
  return guarded([&]() -> Result<void> {
    if (!output_) return no_writer();
    return output_->write(record);
  });
}

Result<void> RecordWriter::close() {
  return guarded([&]() -> Result<void> {
    if (!output_) return no_writer();
    TW_TRY(output_->close());
    output_.reset();
    return {};
  });
}

}  // namespace tensorwire
