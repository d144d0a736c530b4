#include "codec/wire/map_entry.h"
#include "codec/wire/writer.h"
#include "formats/graph_def/graph_def.h"
#include "formats/update/narrowing.h"

namespace tensorwire::detail::formats {
namespace graph_def {
namespace {

std::string_view node_named_by(std::string_view input) { return input.substr(0, input.find(':')); }

bool is_cast_to_integer(const Reader& node) {
  const std::vector<Reader> to = map_values_at(node, {attr_field}, "DstT");
  if (text_at(node, {op_field}) != "Cast" || to.empty()) return false;
  const auto number = static_cast<std::uint32_t>(varint_at(to.back(), {type_field}));
  return traits(rules_of(Dialect::tensorflow).type_numbered(number).dtype).is_integer();
}

// The main graph, or a function.
struct Body {
  std::vector<Reader> nodes;
  std::uint32_t field;  // that holds the nodes
  /// What follows a Cast's name where it is an input.
  std::string_view output;
};

void add_nodes(const Body& body, Narrowing& narrowing) {
  for (const Reader& node : body.nodes) {
    std::vector<std::string_view> inputs;
    for (const Reader& input : values_at(node, {input_field}))
      inputs.push_back(node_named_by(text_of(input)));
    narrowing.add_node(text_at(node, {op_field}), is_cast_to_integer(node), std::move(inputs),
                       {text_at(node, {name_field})});
  }
}

// The Cast nodes go last, so that every other node keeps its place.
void narrow_body(const Update& update, const Body& body, Narrowing& narrowing,
                 MessageEdits& edits) {
  std::map<std::string_view, std::vector<Reader>> uses;
  for (const Reader& input : values_at(body.nodes, {input_field}))
    uses[node_named_by(text_of(input))].push_back(input);

  const DType narrow = *update.options.store_as;
  for (const Reader& node : body.nodes) {
    if (text_at(node, {op_field}) != "Const") continue;
    const std::string_view name = text_at(node, {name_field});
    const auto index =
        narrowing.weight_in(values_at(map_values_at(node, {attr_field}, "value"), {tensor_field}));
    const auto used = uses.find(name);
    // A constant that no node uses is an output, unless the graph is nothing but constants.
    const bool may_change = used != uses.end() || update.document.is_tensors_alone;
    if (!index || !may_change || !narrowing.narrow(*index, name)) continue;
    for (const Reader& type : map_values_at(node, {attr_field}, "dtype"))
      edits.replace(type, type_value(narrow));
    if (used == uses.end()) continue;

    const DType wide = update.document[*index].info.dtype;
    const std::string cast_name =
        narrowing.new_name(std::string(name).append("/as_").append(to_string(wide)));
    std::string cast = node_start(cast_name, "Cast");
    append_bytes_field(cast, input_field, text_of(used->second.front()));
    if (const std::string_view device = text_at(node, {device_field}); !device.empty())
      append_bytes_field(cast, device_field, device);
    cast += attribute("SrcT", type_value(narrow)) + attribute("DstT", type_value(wide));
    std::string field;
    append_bytes_field(field, body.field, cast);
    edits.insert_after(body.nodes.back(), field);
    for (const Reader& input : used->second)
      edits.replace(input, cast_name + std::string(body.output));
  }
}

}  // namespace
}  // namespace graph_def

Result<Narrowed> narrow_graph_def(const Update& update, const std::vector<PlacedTensor>& tensors,
                                  MessageEdits& edits) {
  using namespace graph_def;
  constexpr std::uint32_t library_field = 2, function_field = 1;
  constexpr std::uint32_t function_node_field = 3, results_field = 4;  // FunctionDef
  Narrowing narrowing(update, tensors);
  TW_TRY(narrowing.check_dtype());
  const Reader graph(update.document.message->wire());
  std::vector<Body> bodies{{values_at(graph, {node_field}), node_field, ""}};
  for (const Reader& function : values_at(graph, {library_field, function_field})) {
    bodies.push_back({values_at(function, {function_node_field}), function_node_field, ":y:0"});
    for (const Reader& result : values_at(function, {results_field}))
      narrowing.keep_exact(node_named_by(text_at(result, {map_value_field})));
  }
  for (const Body& body : bodies) add_nodes(body, narrowing);
  for (const Body& body : bodies) narrow_body(update, body, narrowing, edits);
  return std::move(narrowing).finish();
}

}  // namespace tensorwire::detail::formats
