#include "message/edit/graph_types.h"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <vector>

#include "codec/wire/lookup.h"
#include "message/path.h"

namespace tensorwire::detail::message {
namespace {

// The dtypes in an enum field, which may be a packed list.
std::set<DType> dtypes_at(const SoundMessage& message, FieldNumbers numbers, Dialect dialect) {
  std::set<DType> dtypes;
  for_each_varint_at(message, numbers, [&](std::uint64_t number) {
    const TypeRule& type = rules_of(dialect).type_numbered(static_cast<std::uint32_t>(number));
    if (type.number != 0) dtypes.insert(type.dtype);
  });
  return dtypes;
}

Error disagreement(const EditedTensor& tensor, std::string_view who, std::string_view name,
                   std::string_view verb, DType other) {
  return at_path(tensor.path, tensor.name,
                 fail(ErrorCode::type_mismatch, 0, "the tensor is ", tensor.is, ", but ", who,
                      " \"", printable(name), "\" ", verb, " ", other,
                      ", so the graph would not run. Mend its types, or use update_weights, whose "
                      "store_as stores weights narrow and keeps a graph working"));
}

// The fields of TensorFlow's NodeDef and AttrValue.
namespace tf_field {
constexpr std::uint32_t name = 1, input = 3, attr = 5;
constexpr std::uint32_t list = 1, type = 6, tensor = 8;
}  // namespace tf_field

// A Const must have its tensor's dtype as an attribute, and so must a node that takes it.
Status check_tensorflow_nodes(const std::vector<Reader>& nodes, const EditedTensors& edited) {
  namespace f = tf_field;
  std::map<std::string_view, const EditedTensor*> retyped;
  for (const Reader& node : nodes) {
    const EditedTensor* value = nullptr;
    for (const Reader& tensor : values_at(map_values_at(node, {f::attr}, "value"), {f::tensor})) {
      if (const auto found = edited.find(tensor.offset()); found != edited.end())
        value = &found->second;
    }
    if (value == nullptr) continue;
    const std::set<DType> stated =
        dtypes_at(map_values_at(node, {f::attr}, "dtype"), {f::type}, Dialect::tensorflow);
    const std::string_view name = text_at(node, {f::name});
    if (!stated.empty() && !stated.contains(value->is)) {
      return disagreement(*value, "the node", name, "has the dtype attribute", *stated.begin());
    }
    if (value->was != value->is) retyped[name] = value;
  }

  for (std::size_t i = 0; i < nodes.size() && !retyped.empty(); ++i) {
    for (const Reader& input : values_at(nodes[i], {f::input})) {
      const auto found = retyped.find(text_of(input).substr(0, text_of(input).find(':')));
      if (found == retyped.end()) continue;
      std::set<DType> stated =
          dtypes_at(nodes[i], {f::attr, map_value_field, f::type}, Dialect::tensorflow);
      stated.merge(
          dtypes_at(nodes[i], {f::attr, map_value_field, f::list, f::type}, Dialect::tensorflow));
      const EditedTensor& tensor = *found->second;
      if (stated.contains(tensor.was) && !stated.contains(tensor.is)) {
        return disagreement(tensor, "the node", text_at(nodes[i], {f::name}), "takes", tensor.was);
      }
    }
  }
  return {};
}

// The fields of ONNX's GraphProto, NodeProto, AttributeProto, ValueInfoProto and TensorProto.
namespace onnx_field {
constexpr std::uint32_t node = 1, initializer = 5, graph_input = 11, graph_output = 12,
                        value_info = 13, sparse_initializer = 15;
constexpr std::uint32_t input = 1, output = 2, op_type = 4, attribute = 5;
constexpr std::uint32_t name = 1, number = 3, tensor = 5, graph = 6, graphs = 11;
constexpr std::uint32_t type = 2, tensor_type = 1, elem_type = 1;
constexpr std::uint32_t sparse_values = 1, tensor_name = 8;
}  // namespace onnx_field

// An ONNX node states no types, and working them out would take every operator's rules. So a node
// that takes a retyped weight passes if the graph shows that it now computes in the new type.
class OnnxGraph {
 public:
  OnnxGraph(const Reader& graph, const EditedTensors& edited) : edited_(edited) {
    add_graph(graph);
    // What enters or leaves the graph through a cast has no bearing on the type that it computes
    // in.
    for (const std::uint32_t end : {onnx_field::graph_input, onnx_field::graph_output}) {
      for (const Reader& value : values_at(graph, {end})) {
        const std::string_view name = text_at(value, {onnx_field::name});
        const auto stated = stated_.find(name);
        if (stated == stated_.end() || weights_.contains(name)) continue;
        if (computed_with_.contains(name)) at_ends_.insert(stated->second);
      }
    }
  }

  Status check() const {
    for (const auto& [name, tensor] : weights_) {
      const auto stated = stated_.find(name);
      if (stated == stated_.end() || stated->second == tensor->is) continue;
      return disagreement(*tensor, "the value", name, "is declared as", stated->second);
    }
    for (const Node& node : nodes_) {
      for (const std::string_view name : node.values) {
        const auto weight = weights_.find(name);
        if (weight == weights_.end() || has_been_mended(node, *weight->second)) continue;
        return disagreement(*weight->second, "a node of type", node.op_type, "still computes in",
                            weight->second->was);
      }
    }
    return {};
  }

 private:
  struct Node {
    std::string_view op_type;
    std::vector<std::string_view> values;  // its inputs and outputs
  };

  bool has_been_mended(const Node& node, const EditedTensor& tensor) const {
    if (tensor.was == tensor.is) return true;
    const bool is_beside_new_type = std::ranges::any_of(node.values, [&](std::string_view name) {
      const auto stated = stated_.find(name);
      return stated != stated_.end() && stated->second == tensor.is && !weights_.contains(name);
    });
    return is_beside_new_type || (!at_ends_.contains(tensor.was) &&
                                  (at_ends_.contains(tensor.is) || cast_to_.contains(tensor.is)));
  }

  void add_weight(std::string_view name, const Reader& tensor) {
    const auto found = edited_.find(tensor.offset());
    if (found != edited_.end()) weights_[name] = &found->second;
  }

  void add_graph(const Reader& graph) {
    namespace f = onnx_field;
    for (const std::uint32_t list : {f::graph_input, f::graph_output, f::value_info}) {
      for (const Reader& value : values_at(graph, {list})) {
        for (const DType dtype :
             dtypes_at(value, {f::type, f::tensor_type, f::elem_type}, Dialect::onnx)) {
          stated_[text_at(value, {f::name})] = dtype;
        }
      }
    }
    for (const auto& tensors : {values_at(graph, {f::initializer}),
                                values_at(graph, {f::sparse_initializer, f::sparse_values})}) {
      for (const Reader& tensor : tensors) add_weight(text_at(tensor, {f::tensor_name}), tensor);
    }
    for (const Reader& node : values_at(graph, {f::node})) add_node(node);
  }

  void add_node(const Reader& message) {
    namespace f = onnx_field;
    Node node{text_at(message, {f::op_type}), {}};
    const auto outputs = texts_at(message, {f::output});
    const std::string_view output = outputs.empty() ? "" : outputs.front();
    for (const Reader& attribute : values_at(message, {f::attribute})) {
      for (const std::uint32_t list : {f::graph, f::graphs}) {
        for (const Reader& graph : values_at(attribute, {list})) add_graph(graph);
      }
      for (const Reader& tensor : values_at(attribute, {f::tensor})) add_weight(output, tensor);
      if (node.op_type != "Cast" || text_at(attribute, {f::name}) != "to") continue;
      for (const DType dtype : dtypes_at(attribute, {f::number}, Dialect::onnx)) {
        cast_to_.insert(stated_[output] = dtype);
      }
    }
    // These take any type, or only make a weight.
    if (is_one_of(node.op_type,
                  {"Cast", "CastLike", "Shape", "Size", "Constant", "ConstantOfShape"}))
      return;
    node.values = texts_at(message, {f::input});
    node.values.insert(node.values.end(), outputs.begin(), outputs.end());
    computed_with_.insert(node.values.begin(), node.values.end());
    nodes_.push_back(std::move(node));
  }

  const EditedTensors& edited_;
  std::map<std::string_view, const EditedTensor*> weights_;  // the edited ones
  std::map<std::string_view, DType> stated_;                 // by a declaration or a cast
  std::vector<Node> nodes_;
  std::set<std::string_view> computed_with_;  // the values of those nodes
  std::set<DType> cast_to_;
  std::set<DType> at_ends_;  // of the graph's inputs and outputs
};

}  // namespace

Status check_graph_types(const Reader& message, const TypePlan& type, const Descriptor& descriptor,
                         const EditedTensors& edited) {
  const auto first = edited.lower_bound(message.offset());
  if (first == edited.end() || first->first > message.end_offset()) return {};
  if (has_named_field(&descriptor, onnx_field::initializer, "initializer")) {
    return OnnxGraph(message, edited).check();
  }
  if (has_named_field(&descriptor, tf_field::attr, "attr")) {
    TW_TRY(check_tensorflow_nodes({message}, edited));
  }
  for (const Route& route : type.routes) {
    if (route.target == nullptr || route.target->has_values()) continue;
    const Descriptor* held = route.field->message_type();
    std::vector<Reader> values = values_at(message, {route.number});
    if (route.kind == Route::Kind::map) {
      held = held->map_value()->message_type();
      values = values_at(message, {route.number, map_value_field});
    }
    if (has_named_field(held, tf_field::attr, "attr") &&
        has_named_field(held, tf_field::input, "input")) {
      TW_TRY(check_tensorflow_nodes(values, edited));
      continue;
    }
    for (const Reader& value : values) {
      TW_TRY(check_graph_types(value, *route.target, *held, edited));
    }
  }
  return {};
}

}  // namespace tensorwire::detail::message
