#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "codec/elements/allowance.h"
#include "io/byte_source.h"

namespace tensorwire::detail::formats::checkpoint {

using VisitRow = std::function<Status(std::string_view key, Bytes value)>;

/// Calls `visit` for each row of a LevelDB table, in order of key, once its block has passed its
/// checksum. A key can repeat a long prefix of the one before, so keys are taken from `allowance`.
Status for_each_row(const ByteSource& file, Allowance& allowance, const VisitRow& visit);

/// A table of these rows, with no compression. A string orders its characters as unsigned bytes,
/// which is the table's order.
std::string table_of(const std::map<std::string, std::string>& rows);

}  // namespace tensorwire::detail::formats::checkpoint
