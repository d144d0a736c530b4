#pragma once

#include "codec/wire/reader.h"
#include "formats/many_tensors.h"

namespace tensorwire::detail::formats {

/// A GraphDef with a Const node for each tensor, whose values start at multiples of 64 bytes. Any
/// metadata is in an attribute of a last node that does nothing.
Status write_graph_def(std::span<const TensorToSave> tensors, const Metadata& metadata,
                       const Sink& sink);

/// What write_graph_def stored; nothing in any other graph.
Result<Metadata> read_graph_metadata(const Reader& graph);

}  // namespace tensorwire::detail::formats
