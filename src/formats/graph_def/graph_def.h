#pragma once

#include "codec/wire/reader.h"
#include "formats/protobuf/format.h"

namespace tensorwire::detail::formats {
namespace graph_def {

constexpr std::uint32_t node_field = 1, versions_field = 4;  // GraphDef
constexpr std::uint32_t name_field = 1, op_field = 2, input_field = 3, device_field = 4,
                        attr_field = 5;                                    // NodeDef
constexpr std::uint32_t list_field = 1, type_field = 6, tensor_field = 8;  // AttrValue
constexpr std::uint32_t strings_field = 2;                                 // its list
constexpr std::uint32_t producer_field = 1;                                // VersionDef

/// The first fields of a NodeDef, and a field that is one of its attributes.
std::string node_start(std::string_view name, std::string_view op);
std::string attribute(std::string_view key, std::string_view value);

/// The value of an attribute that is a dtype.
std::string type_value(DType dtype);

}  // namespace graph_def

/// What ProtobufFormat::save stored; nothing in any other graph.
Metadata read_graph_metadata(const Reader& graph);

}  // namespace tensorwire::detail::formats
