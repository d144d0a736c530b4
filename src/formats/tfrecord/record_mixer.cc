#include "formats/tfrecord/record_mixer.h"

#include <algorithm>

#include "core/text.h"

namespace tensorwire::detail::formats {

// The standard's distributions and std::shuffle differ between libraries, and its engines do not.
// So numbers are drawn with `%`, and a seed gives the same order everywhere.
RecordMixer::RecordMixer(std::vector<RecordInput> files, const ExampleReaderOptions& options)
    : files_(std::move(files)),
      batch_size_(options.batch_size),
      shuffle_size_(options.shuffle > 1 ? options.shuffle : 0),
      files_at_once_(options.interleave),
      random_(options.seed + options.shard * 0x9e3779b97f4a7c15) {
  constexpr std::size_t usual_when_shuffling = 8;
  if (files_at_once_ == 0) files_at_once_ = shuffle_size_ != 0 ? usual_when_shuffling : 1;
  files_at_once_ = std::min(files_at_once_, files_.size());
  for (std::size_t count = files_.size(); shuffle_size_ != 0 && count > 1; --count) {
    std::swap(files_[count - 1], files_[random_() % count]);
  }
  while (cursors_.size() < files_at_once_) cursors_.push_back({next_file_++});
}

std::optional<std::size_t> RecordMixer::fill(RecordBatch& batch) {
  if (batch.records.empty()) {
    for (Cursor& cursor : cursors_) cursor.is_in_batch = false;
  }
  while (batch.records.size() < batch_size_ && !cursors_.empty() && !error_) {
    if (turn_ >= cursors_.size()) turn_ = 0;
    Cursor& cursor = cursors_[turn_];
    if (!cursor.is_begun || cursor.next == cursor.chunk->records.size()) {
      if (leave_chunk(cursor, batch)) return cursor.file;
      continue;
    }
    if (shuffle_size_ == 0) {
      take_in_order(cursor, batch);
    } else {
      take_shuffled(cursor, batch);
    }
    ++turn_;
  }
  while (batch.records.size() < batch_size_ && !shuffle_buffer_.empty()) {
    std::swap(draw_into(batch), shuffle_buffer_.back());
    shuffle_buffer_.pop_back();
  }
  // A short string moves its bytes with it, so the copies are pointed at only now.
  for (std::size_t i = 0; shuffle_size_ != 0 && i < batch.records.size(); ++i) {
    batch.records[i] = bytes_of(batch.copies[i]);
  }
  return std::nullopt;
}

std::shared_ptr<RecordChunk> RecordMixer::give(std::shared_ptr<RecordChunk> chunk) {
  Cursor& cursor = cursors_[turn_];
  cursor.next = 0;
  cursor.is_begun = true;
  cursor.is_in_batch = false;
  return std::exchange(cursor.chunk, std::move(chunk));
}

// Returns whether the cursor goes on, with another chunk of its file or with another file.
bool RecordMixer::leave_chunk(Cursor& cursor, RecordBatch& batch) {
  if (!cursor.is_begun || !cursor.chunk->is_last) return true;
  error_ = cursor.chunk->error;
  if (error_) return false;
  if (next_file_ != files_.size()) {
    cursor.file = next_file_++;
    cursor.is_begun = false;
    return true;
  }
  // The mixer never lets go of a chunk itself: its caller counts the owners, under a lock.
  batch.chunks.push_back(std::move(cursor.chunk));
  cursors_.erase(cursors_.begin() + static_cast<std::ptrdiff_t>(turn_));
  return false;
}

void RecordMixer::take_in_order(Cursor& cursor, RecordBatch& batch) {
  if (!std::exchange(cursor.is_in_batch, true)) batch.chunks.push_back(cursor.chunk);
  const std::vector<Bytes>& records = cursor.chunk->records;
  const std::size_t most = files_at_once_ == 1 ? batch_size_ - batch.records.size() : 1;
  const std::span taken = std::span(records).subspan(cursor.next);
  const std::size_t count = std::min(most, taken.size());
  batch.records.insert(batch.records.end(), taken.data(), taken.data() + count);
  const std::size_t stride = files_[cursor.file].share.stride;
  RecordOrigin origin = origin_of(cursor);
  for (std::size_t i = 0; i < count; ++i, origin.number += stride) batch.origins.push_back(origin);
  cursor.next += count;
}

void RecordMixer::take_shuffled(Cursor& cursor, RecordBatch& batch) {
  HeldRecord& place =
      shuffle_buffer_.size() < shuffle_size_ ? shuffle_buffer_.emplace_back() : draw_into(batch);
  const std::string_view record = as_chars(cursor.chunk->records[cursor.next]);
  // A string's own growth would double its memory, and in time give every place that of the largest
  // record. Less memory also means fewer misses of the cache.
  const std::size_t capacity = place.bytes.capacity();
  if (capacity < record.size() || capacity / 4 > record.size() + 64) {
    std::string().swap(place.bytes);
    place.bytes.reserve(record.size() + record.size() / 8);
  }
  place.bytes = record;
  place.origin = origin_of(cursor);
  ++cursor.next;
}

// Moves a random record of the buffer to the batch, and returns the place that it leaves free.
RecordMixer::HeldRecord& RecordMixer::draw_into(RecordBatch& batch) {
  HeldRecord& drawn = shuffle_buffer_[random_() % shuffle_buffer_.size()];
  // The record has long left the cache. It is fetched while others are drawn, before it is parsed.
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t most_fetched = 2048;
  for (std::size_t at = 0; at < std::min(drawn.bytes.size(), most_fetched); at += cache_line) {
    __builtin_prefetch(drawn.bytes.data() + at, 0, 2);
  }
  if (batch.copies.size() == batch.records.size()) batch.copies.emplace_back();
  batch.copies[batch.records.size()].swap(drawn.bytes);
  batch.records.emplace_back();
  batch.origins.push_back(drawn.origin);
  return drawn;
}

RecordOrigin RecordMixer::origin_of(const Cursor& cursor) const {
  return {cursor.file, cursor.chunk->first_number + cursor.next * files_[cursor.file].share.stride};
}

}  // namespace tensorwire::detail::formats
