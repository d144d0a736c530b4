#pragma once

#include <functional>
#include <string_view>

#include "codec/elements/allowance.h"
#include "io/byte_source.h"

namespace tensorwire::detail::formats::checkpoint {

using VisitRow = std::function<Status(std::string_view key, Bytes value)>;

/// Calls `visit` for each row of a LevelDB table, in order of key, once its block has passed its
/// checksum. A key can repeat a long prefix of the one before, so keys are taken from `allowance`.
Status for_each_row(const ByteSource& file, Allowance& allowance, const VisitRow& visit);

}  // namespace tensorwire::detail::formats::checkpoint
