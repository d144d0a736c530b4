#pragma once

#include "codec/wire/reader.h"
#include "formats/protobuf/format.h"

namespace tensorwire::detail::formats {

/// What ProtobufFormat::write stored; nothing in any other graph.
Result<Metadata> read_graph_metadata(const Reader& graph);

}  // namespace tensorwire::detail::formats
