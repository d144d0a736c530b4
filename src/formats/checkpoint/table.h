#pragma once

#include <functional>
#include <string_view>

#include "io/byte_source.h"

namespace tensorwire::detail::formats::checkpoint {

using VisitRow = std::function<Status(std::string_view key, Bytes value)>;

/// Calls `visit` for each row of a LevelDB table, in order of key, once its block has passed its
/// checksum. Keys may repeat their prefixes, up to `max_repeated_bytes` beyond what honest ones do.
Status for_each_row(const ByteSource& file, std::size_t max_repeated_bytes, const VisitRow& visit);

}  // namespace tensorwire::detail::formats::checkpoint
