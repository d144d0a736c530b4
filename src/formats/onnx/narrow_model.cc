#include <algorithm>
#include <deque>

#include "codec/wire/writer.h"
#include "formats/update/narrowing.h"
#include "tensorwire/onnx.pb.h"

namespace tensorwire::detail::formats {
namespace {

using OnnxModel = proto::onnx::ModelProto;
using OnnxGraph = proto::onnx::GraphProto;
using OnnxNode = proto::onnx::NodeProto;
using OnnxFunction = proto::onnx::FunctionProto;
using OnnxAttribute = proto::onnx::AttributeProto;

constexpr std::uint32_t info_name_field = 1, info_type_field = 2;     // ValueInfoProto
constexpr std::uint32_t dense_type_field = 1, sparse_type_field = 8;  // TypeProto
constexpr std::uint32_t element_type_field = 1;                       // of either
constexpr std::uint32_t sparse_values_field = 1;

std::uint64_t onnx_number(DType dtype) { return rules_of(Dialect::onnx).type_of(dtype).number; }

bool is_onnx_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

// The version of the standard operators among these imports; 0 if they are not imported.
std::uint64_t standard_version(const std::vector<Reader>& imports) {
  for (const Reader& import : imports) {
    if (is_onnx_domain(text_at(import, {1}))) return varint_at(import, {2});
  }
  return 0;
}

class OnnxNarrowing {
 public:
  OnnxNarrowing(const Update& update, Narrowing& narrowing, MessageEdits& edits)
      : update_(update), narrowing_(narrowing), edits_(edits) {}

  void add_model(const Reader& model) {
    const std::uint64_t version =
        standard_version(values_at(model, {OnnxModel::kOpsetImportFieldNumber}));
    // Before version 4 of the format, every initializer had to be listed as an input.
    inputs_are_a_formality_ = varint_at(model, {OnnxModel::kIrVersionFieldNumber}) < 4;
    add_graph(values_at(model, {OnnxModel::kGraphFieldNumber}), nullptr, version);
    for (const Reader& function : values_at(model, {OnnxModel::kFunctionsFieldNumber})) {
      Scope& scope = scopes_.emplace_back();
      scope.node_field = OnnxFunction::kNodeFieldNumber;
      scope.version =
          standard_version(values_at(function, {OnnxFunction::kOpsetImportFieldNumber}));
      scope.infos = values_at(function, {OnnxFunction::kValueInfoFieldNumber});
      for (const std::string_view name : texts_at(function, {OnnxFunction::kInputFieldNumber}))
        define(scope, name);
      for (const std::string_view name : texts_at(function, {OnnxFunction::kOutputFieldNumber}))
        narrowing_.keep_exact(name);
      add_nodes(scope, values_at(function, {scope.node_field}));
    }
  }

  Status add_casts() {
    for (Scope& scope : scopes_) {
      for (auto& [name, value] : scope.values) {
        if (value.weight && !scope.nodes.empty() && narrowing_.narrow(*value.weight, name))
          TW_TRY(add_cast(scope, name, value));
      }
    }
    for (const Scope& scope : scopes_) {
      for (const Reader& input : values_at(scope.nodes, {OnnxNode::kInputFieldNumber})) {
        if (const std::string* const cast = scope.cast_of(text_of(input)))
          edits_.replace(input, *cast);
      }
      for (const Reader& info : scope.infos) {
        if (scope.cast_of(text_at(info, {info_name_field})) != nullptr) retype(info);
      }
    }
    return {};
  }

 private:
  struct Value {
    std::optional<std::size_t> weight;
    std::optional<Reader> node;  // the Constant that holds it, unless an initializer does
    std::string cast;            // the output of its Cast, once it has one
  };

  // A graph or a function. A subgraph also sees the values of the scopes around it.
  struct Scope {
    const Scope* outer = nullptr;
    std::uint32_t node_field = OnnxGraph::kNodeFieldNumber;
    std::uint64_t version = 0;
    std::vector<Reader> nodes;
    std::vector<Reader> infos;  // all that state the type of a value
    std::map<std::string_view, Value> values;

    const std::string* cast_of(std::string_view name) const {
      const auto own = values.find(name);
      if (own == values.end()) return outer != nullptr ? outer->cast_of(name) : nullptr;
      return own->second.cast.empty() ? nullptr : &own->second.cast;
    }
  };

  Value& define(Scope& scope, std::string_view name) {
    narrowing_.add_name(name);
    return scope.values[name];
  }

  // The search has bounded the depth of the graphs inside.
  void add_graph(const std::vector<Reader>& graph, const Scope* outer, std::uint64_t version) {
    if (graph.empty()) return;
    Scope& scope = scopes_.emplace_back();
    scope.outer = outer;
    scope.version = version;
    const auto add_initializer = [&](const std::vector<Reader>& tensor) {
      if (tensor.empty()) return;
      const auto name = text_at(tensor.front(), {rules_of(Dialect::onnx).name_field});
      define(scope, name).weight = narrowing_.weight_in(tensor);
    };
    for (const Reader& tensor : values_at(graph, {OnnxGraph::kInitializerFieldNumber}))
      add_initializer({tensor});
    for (const Reader& tensor : values_at(graph, {OnnxGraph::kSparseInitializerFieldNumber}))
      add_initializer(values_at(tensor, {sparse_values_field}));
    add_inputs(scope, values_at(graph, {OnnxGraph::kInputFieldNumber}));
    for (const Reader& info : values_at(graph, {OnnxGraph::kValueInfoFieldNumber}))
      scope.infos.push_back(info);
    for (const Reader& output : values_at(graph, {OnnxGraph::kOutputFieldNumber}))
      narrowing_.keep_exact(text_at(output, {info_name_field}));
    add_nodes(scope, values_at(graph, {scope.node_field}));
  }

  // A caller may give an input in place of its initializer, so that keeps its dtype. But some
  // exporters list every weight as an input, and mean nothing by it.
  void add_inputs(Scope& scope, const std::vector<Reader>& inputs) {
    std::set<std::string_view> names;
    for (const Reader& input : inputs) names.insert(text_at(input, {info_name_field}));
    const bool lists_all = std::ranges::all_of(scope.values, [&](const auto& value) {
      return !value.second.weight || names.contains(value.first);
    });
    for (const std::string_view name : names) {
      Value& value = define(scope, name);
      if (!inputs_are_a_formality_ && (!lists_all || scope.outer != nullptr)) value.weight.reset();
    }
    scope.infos = inputs;
  }

  void add_nodes(Scope& scope, std::vector<Reader> nodes) {
    scope.nodes = std::move(nodes);
    for (const Reader& node : scope.nodes) {
      const std::string_view op = text_at(node, {OnnxNode::kOpTypeFieldNumber});
      const auto outputs = texts_at(node, {OnnxNode::kOutputFieldNumber});
      for (const std::string_view output : outputs) define(scope, output);
      const bool is_constant = op == "Constant" && outputs.size() == 1 &&
                               is_onnx_domain(text_at(node, {OnnxNode::kDomainFieldNumber}));
      bool casts_to_integer = false;
      for (const Reader& attribute : values_at(node, {OnnxNode::kAttributeFieldNumber})) {
        if (is_constant) scope.values[outputs.front()] = {weight_of(attribute), node, {}};
        if (op == "Cast" && text_at(attribute, {OnnxAttribute::kNameFieldNumber}) == "to") {
          const auto to =
              static_cast<std::uint32_t>(varint_at(attribute, {OnnxAttribute::kIFieldNumber}));
          casts_to_integer = traits(rules_of(Dialect::onnx).type_numbered(to).dtype).is_integer();
        }
        add_graph(values_at(attribute, {OnnxAttribute::kGFieldNumber}), &scope, scope.version);
        for (const Reader& graph : values_at(attribute, {OnnxAttribute::kGraphsFieldNumber}))
          add_graph({graph}, &scope, scope.version);
      }
      narrowing_.add_name(text_at(node, {OnnxNode::kNameFieldNumber}));
      narrowing_.add_node(op, casts_to_integer, texts_at(node, {OnnxNode::kInputFieldNumber}),
                          outputs);
    }
  }

  std::optional<std::size_t> weight_of(const Reader& attribute) const {
    const auto sparse = values_at(attribute, {OnnxAttribute::kSparseTensorFieldNumber});
    return narrowing_.weight_in(sparse.empty()
                                    ? values_at(attribute, {OnnxAttribute::kTFieldNumber})
                                    : values_at(sparse, {sparse_values_field}));
  }

  Status add_cast(const Scope& scope, std::string_view name, Value& value) {
    const DType narrow = *update_.options.store_as;
    const DType wide = update_.document[*value.weight].info.dtype;
    const std::uint64_t needed = narrow == DType::bfloat16 ? 13 : 6;
    if (scope.version < needed) {
      return update_.refusal("a Cast from ", narrow, " needs version ", needed,
                             " of ONNX's operators, but the model imports ",
                             scope.version == 0 ? "none" : std::to_string(scope.version));
    }
    value.cast = narrowing_.new_name(std::string(name).append("_as_").append(to_string(wide)));
    std::string to;
    append_bytes_field(to, OnnxAttribute::kNameFieldNumber, "to");
    append_varint_field(to, OnnxAttribute::kIFieldNumber, onnx_number(wide));
    append_varint_field(to, OnnxAttribute::kTypeFieldNumber, OnnxAttribute::INT);
    std::string cast;
    append_bytes_field(cast, OnnxNode::kInputFieldNumber, name);
    append_bytes_field(cast, OnnxNode::kOutputFieldNumber, value.cast);
    append_bytes_field(cast, OnnxNode::kNameFieldNumber, value.cast);
    append_bytes_field(cast, OnnxNode::kOpTypeFieldNumber, "Cast");
    append_bytes_field(cast, OnnxNode::kAttributeFieldNumber, to);
    std::string field;
    append_bytes_field(field, scope.node_field, cast);
    // A node has to come after those that it depends on.
    if (value.node) {
      edits_.insert_after(*value.node, field);
    } else {
      edits_.insert_before(scope.nodes.front(), field);
    }
    return {};
  }

  void retype(const Reader& info) {
    for (const std::uint32_t kind : {dense_type_field, sparse_type_field}) {
      for (const Reader& type : values_at(info, {info_type_field, kind})) {
        std::string content;
        append_varint_field(content, element_type_field, onnx_number(*update_.options.store_as));
        content +=
            fields_but(type, [](const Field& field) { return field.number == element_type_field; });
        edits_.replace(type, std::move(content));
      }
    }
  }

  const Update& update_;
  Narrowing& narrowing_;
  MessageEdits& edits_;
  bool inputs_are_a_formality_ = false;
  std::deque<Scope> scopes_;
};

}  // namespace

Result<Narrowed> narrow_onnx_model(const Update& update, const std::vector<PlacedTensor>& tensors,
                                   MessageEdits& edits) {
  Narrowing narrowing(update, tensors);
  TW_TRY(narrowing.check_dtype());
  const Reader model(update.document.message->wire());
  if (!values_at(model, {OnnxModel::kTrainingInfoFieldNumber}).empty()) {
    return update.refusal(
        "its training steps write its weights in their own dtypes, so they cannot ",
        "be stored as ", *update.options.store_as, "; export it for inference first");
  }
  OnnxNarrowing walk(update, narrowing, edits);
  walk.add_model(model);
  TW_TRY(walk.add_casts());
  return std::move(narrowing).finish();
}

}  // namespace tensorwire::detail::formats
