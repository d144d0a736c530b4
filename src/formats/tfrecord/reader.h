#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/memory.h"
#include "io/file.h"
#include "tensorwire/records.h"

namespace tensorwire::detail::formats {

/// How a TFRecord file that starts with `head` is compressed; nothing if it is no such file, or
/// empty. A plain one shows in 12 bytes, and a compressed one nearly always in 1 KiB.
std::optional<Compression> sniff_records(Bytes head);

/// Reads `head`, which is copied, and then `file` from its current position. Errors start with
/// `name`, unless that is empty.
Result<RecordReader> open_records(File file, Bytes head, std::string name,
                                  const RecordReadOptions& options = {});

/// Whether the reader's error is that the file ends inside a record.
bool ends_inside_record(RecordReader& reader);

/// Records in memory of their own, which can be handed from one thread to another.
struct RecordChunk {
  Memory memory;
  std::vector<Bytes> records;
  std::size_t first_number = 0;  // of the first record, in its file
  bool is_last = false;          // of its file
  std::optional<Error> error;    // that comes after the records, and ends the file
};

/// The records of a file whose number, divided by `stride`, leaves `first`.
struct RecordShare {
  std::size_t first = 0;
  std::size_t stride = 1;
};

/// Replaces `chunk` with the reader's next records, about 256 KiB of them, and reuses its memory.
/// Unless it `may_wait`, it reads no further once it has a record, as a pipe needs.
void read_chunk(RecordReader& reader, RecordShare share, bool may_wait, RecordChunk& chunk);

}  // namespace tensorwire::detail::formats
