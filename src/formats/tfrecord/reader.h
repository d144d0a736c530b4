#pragma once

#include <optional>
#include <string>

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

}  // namespace tensorwire::detail::formats
