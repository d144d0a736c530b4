#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include "codec/example/example_parser.h"
#include "core/threads.h"
#include "formats/tfrecord/record_mixer.h"

namespace tensorwire {
namespace detail::formats {

/// Turns files into batches by three kinds of task, which any thread may take up:
///
///   read    a file's next chunk of records; one thread at a time for each file
///   mix     chunks into the records of a batch; one thread at a time, so the order is fixed
///   parse   those records into tensors
///
/// One lock guards the queues between them, and is not held during a task. The caller takes up
/// tasks too while it waits for its batch. With no other thread, it does only those that it needs.
class ExamplePipeline {
 public:
  ExamplePipeline(std::vector<RecordInput> files, ExampleSchema schema,
                  const ExampleReaderOptions& options)
      : schema_(std::move(schema)), options_(options), mixer_(std::move(files), options) {
    constexpr unsigned most_threads = 256;
    options_.threads =
        std::min(options.threads == 0 ? usable_cores() : options.threads, most_threads);
  }
  ExamplePipeline(const ExamplePipeline&) = delete;
  ExamplePipeline& operator=(const ExamplePipeline&) = delete;

  ~ExamplePipeline() {
    {
      const std::scoped_lock lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  /// The child of a fork has none of the threads, and finds the lock and the queues as they
  /// happened to be. It must touch nothing.
  bool was_left_by_fork() const { return !workers_.empty() && getpid() != process_; }

  Result<bool> next(ExampleBatch& reused) {
    Lock lock(mutex_);
    if (!std::exchange(has_started_, true)) start_workers();
    spare_tensors_.push_back(std::exchange(reused, {}));
    while (!failure_ && !is_done() && (jobs_.empty() || jobs_.front().stage != Stage::parsed)) {
      if (!run_task(lock, true)) changed_.wait(lock);
    }
    if (!failure_ && !is_done()) return take_batch(reused);
    if (!failure_) failure_ = mixer_.error();
    if (!spare_tensors_.empty() && !failure_) reused = std::move(spare_tensors_.back());
    spare_tensors_.clear();
    if (failure_) return *failure_;
    TW_TRY(parse_examples(schema_, {}, reused, {}));
    return false;
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using ChunkPointer = std::shared_ptr<RecordChunk>;

  // A file from which the mixer has yet to get its last chunk.
  struct OpenFile {
    std::optional<RecordReader> reader;
    std::deque<ChunkPointer> chunks;
    std::size_t queued_bytes = 0;
    bool is_busy = false;
    bool has_ended = false;
    bool is_compressed = false;
  };

  enum class Stage : std::uint8_t { mixing, mixed, parsing, parsed };

  // One batch on its way.
  struct Job {
    Stage stage = Stage::mixing;
    RecordBatch input;
    ExampleBatch tensors;
    Status outcome;
  };

  // Each file is read this far ahead of the mixer.
  static constexpr std::size_t bytes_ahead = std::size_t{1} << 20;
  // A compressed file can be inflated by one thread only. So that the others have work, they start
  // on later files, and may each hold this much of those.
  static constexpr std::size_t compressed_bytes_ahead = std::size_t{32} << 20;

  template <class Work>
  static void without(Lock& lock, Work work) {
    lock.unlock();
    work();
    lock.lock();
  }

  bool is_done() const { return has_mixed_all_ && jobs_.empty(); }

  void start_workers() {
    process_ = getpid();
    workers_.reserve(options_.threads - 1);
    try {
      while (workers_.size() + 1 < options_.threads) workers_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // Fewer threads give the same batches.
    }
  }

  void work() {
    Lock lock(mutex_);
    while (!is_stopping_ && !failure_) {
      if (!run_task(lock, false)) changed_.wait(lock);
    }
  }

  Result<bool> take_batch(ExampleBatch& reused) {
    Job& job = jobs_.front();
    if (!job.outcome) {
      failure_ = job.outcome.error();
      return *failure_;
    }
    reused = std::move(job.tensors);
    spare_jobs_.splice(spare_jobs_.begin(), jobs_, jobs_.begin());
    changed_.notify_all();
    return true;
  }

  // Returns whether there was a task. Reading what the mixer needs next cannot be shared out, so a
  // worker puts that first. The caller leaves it to them, as it may soon be busy elsewhere.
  bool run_task(Lock& lock, bool is_caller) {
    auto found = guarded([&]() -> Result<bool> {
      if (is_caller && (parse(lock) || mix(lock) || read_wanted_file(lock))) return true;
      if (workers_.empty()) return false;
      return read_ahead(lock, true) || parse(lock) || mix(lock) || read_ahead(lock, false);
    });
    if (!lock.owns_lock()) lock.lock();
    if (found && !*found) return false;
    if (!found) failure_ = std::move(found).error();
    changed_.notify_all();
    return true;
  }

  bool parse(Lock& lock) {
    const auto job = std::ranges::find(jobs_, Stage::mixed, &Job::stage);
    if (job == jobs_.end()) return false;
    job->stage = Stage::parsing;
    if (!spare_tensors_.empty()) {
      job->tensors = std::move(spare_tensors_.back());
      spare_tensors_.pop_back();
    }
    RecordBatch& input = job->input;
    without(lock, [&] {
      job->outcome = parse_examples(schema_, input.records, job->tensors, [&](std::size_t row) {
        const RecordOrigin origin = input.origins[row];
        return mixer_.files()[origin.file].name + ": record " + std::to_string(origin.number);
      });
    });
    job->stage = Stage::parsed;
    for (ChunkPointer& chunk : input.chunks) recycle(std::move(chunk));
    input.chunks.clear();
    input.records.clear();
    input.origins.clear();
    return true;
  }

  bool mix(Lock& lock) {
    if (is_mixing_ || has_mixed_all_) return false;
    if (wanted_file_ ? !give_wanted_chunk() : !start_job()) return false;
    Job& job = jobs_.back();
    std::optional<std::size_t> wanted;
    is_mixing_ = true;
    without(lock, [&] { wanted = mixer_.fill(job.input); });
    is_mixing_ = false;
    wanted_file_ = wanted;
    if (wanted) return true;
    job.stage = Stage::mixed;
    has_mixed_all_ = job.input.records.size() < options_.batch_size;
    if (has_mixed_all_ && (job.input.records.empty() || options_.drop_remainder)) jobs_.pop_back();
    return true;
  }

  bool start_job() {
    if (jobs_.size() > 2 * workers_.size()) return false;
    if (spare_jobs_.empty()) spare_jobs_.emplace_back();
    jobs_.splice(jobs_.end(), spare_jobs_, spare_jobs_.begin());
    jobs_.back().stage = Stage::mixing;
    return true;
  }

  bool give_wanted_chunk() {
    const auto found = open_files_.find(*wanted_file_);
    if (found == open_files_.end() || found->second.chunks.empty()) return false;
    OpenFile& file = found->second;
    ChunkPointer chunk = std::move(file.chunks.front());
    file.chunks.pop_front();
    file.queued_bytes -= weight_of(*chunk);
    queued_bytes_ -= weight_of(*chunk);
    if (chunk->is_last) open_files_.erase(found);
    recycle(mixer_.give(std::move(chunk)));
    wanted_file_.reset();
    return true;
  }

  // Only the caller reads a pipe, because a worker that waited on one could not be stopped. It
  // does so only for the very batch that it is to return.
  bool read_wanted_file(Lock& lock) {
    if (!wanted_file_ || is_mixing_) return false;
    const std::size_t index = *wanted_file_;
    if (!mixer_.files()[index].is_regular && jobs_.size() > 1) return false;
    while (next_file_ <= index) open_files_[next_file_++];
    OpenFile& file = open_files_.at(index);
    if (file.is_busy) return false;
    read(lock, index, file);
    return true;
  }

  // The files that the mixer is on, or will take next, are the first of those that are open.
  bool read_ahead(Lock& lock, bool for_mixer) {
    if (has_mixed_all_) return false;
    const std::size_t at_once = mixer_.files_at_once();
    while (open_files_.size() < at_once + options_.threads && next_file_ < mixer_.files().size()) {
      open_files_[next_file_++];
    }
    const bool has_room = queued_bytes_ < workers_.size() * compressed_bytes_ahead;
    std::pair<std::size_t, OpenFile*> best{};
    std::size_t place = 0;
    for (auto& [index, file] : open_files_) {
      if (for_mixer != (place++ < at_once)) continue;
      if (file.is_busy || file.has_ended || !mixer_.files()[index].is_regular) continue;
      if (file.queued_bytes >= bytes_ahead && (for_mixer || !file.is_compressed || !has_room)) {
        continue;
      }
      if (best.second == nullptr || (for_mixer && file.queued_bytes < best.second->queued_bytes)) {
        best = {index, &file};
      }
    }
    if (best.second != nullptr) read(lock, best.first, *best.second);
    return best.second != nullptr;
  }

  void read(Lock& lock, std::size_t index, OpenFile& file) {
    if (spare_chunks_.empty()) spare_chunks_.push_back(std::make_shared<RecordChunk>());
    ChunkPointer chunk = std::move(spare_chunks_.back());
    spare_chunks_.pop_back();
    file.is_busy = true;
    without(lock, [&] { read_from(mixer_.files()[index], file.reader, *chunk); });
    file.is_busy = false;
    file.has_ended = chunk->is_last;
    file.is_compressed = file.reader && file.reader->compression() != Compression::none;
    file.queued_bytes += weight_of(*chunk);
    queued_bytes_ += weight_of(*chunk);
    file.chunks.push_back(std::move(chunk));
  }

  void read_from(const RecordInput& file, std::optional<RecordReader>& reader,
                 RecordChunk& chunk) const {
    if (!reader) {
      auto opened = file.open(options_.records);
      if (!opened) {
        chunk = {{}, {}, 0, true, std::move(opened).error()};
        return;
      }
      reader = std::move(*opened);
    }
    read_chunk(*reader, file.share, file.is_regular, chunk);
    if (chunk.is_last) reader.reset();
  }

  static std::size_t weight_of(const RecordChunk& chunk) {
    return sizeof chunk + capacity_of(chunk.memory) + chunk.records.capacity() * sizeof(Bytes);
  }

  // Owners let go only under the lock, so the count can be trusted.
  void recycle(ChunkPointer chunk) {
    if (chunk.use_count() == 1) spare_chunks_.push_back(std::move(chunk));
  }

  const ExampleSchema schema_;
  ExampleReaderOptions options_;
  RecordMixer mixer_;  // used without the lock, by the thread that has set is_mixing_

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::size_t, OpenFile> open_files_;  // by index
  std::size_t next_file_ = 0;
  std::size_t queued_bytes_ = 0;
  std::optional<std::size_t> wanted_file_;  // whose next chunk the mixer waits for
  std::list<Job> jobs_;                     // in the order of their batches
  bool has_started_ = false;
  bool is_mixing_ = false;
  bool has_mixed_all_ = false;
  bool is_stopping_ = false;
  std::optional<Error> failure_;

  // The last one in is the first out, since its memory is the most likely to be in the cache.
  std::vector<ChunkPointer> spare_chunks_;
  std::list<Job> spare_jobs_;
  std::vector<ExampleBatch> spare_tensors_;

  pid_t process_ = 0;
  std::vector<std::thread> workers_;
};

}  // namespace detail::formats

using namespace detail::formats;

ExampleReader::ExampleReader(std::unique_ptr<ExamplePipeline> pipeline) noexcept
    : pipeline_(std::move(pipeline)) {}
ExampleReader::ExampleReader(ExampleReader&& other) noexcept = default;

ExampleReader& ExampleReader::operator=(ExampleReader&& other) noexcept {
  const ExampleReader old(std::exchange(pipeline_, std::move(other.pipeline_)));
  return *this;
}

ExampleReader::~ExampleReader() {
  if (pipeline_ && pipeline_->was_left_by_fork()) {
    [[maybe_unused]] const ExamplePipeline* const abandoned = pipeline_.release();
  }
}

Result<ExampleReader> ExampleReader::open(const RecordFiles& files,
                                          std::vector<FeatureSpec> features,
                                          const ExampleReaderOptions& options) {
  return guarded([&]() -> Result<ExampleReader> {
    if (options.batch_size == 0) {
      return fail(ErrorCode::unsupported, 0, "expected a batch_size of 1 or more, found 0");
    }
    if (options.shard >= options.shard_count) {
      return fail(ErrorCode::unsupported, 0, "expected a shard below the shard_count of ",
                  options.shard_count, ", found ", options.shard);
    }
    auto schema = ExampleSchema::make(std::move(features));
    TW_TRY(schema);
    auto found = find_input_files(files);
    TW_TRY(found);
    return ExampleReader(std::make_unique<ExamplePipeline>(
        files_of_shard(std::move(*found), options.shard, options.shard_count), std::move(*schema),
        options));
  });
}

Result<bool> ExampleReader::next(ExampleBatch& reused) {
  Result<bool> found = guarded([&]() -> Result<bool> {
    if (!pipeline_) return fail(ErrorCode::io, 0, "the reader has been moved from");
    if (!pipeline_->was_left_by_fork()) return pipeline_->next(reused);
    return fail(
        ErrorCode::unsupported, 0,
        "the reader's threads are in the process that forked this one; open another reader");
  });
  if (!found) reused = {};
  return found;
}

}  // namespace tensorwire
