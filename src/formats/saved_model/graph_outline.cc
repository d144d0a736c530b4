#include "formats/saved_model/graph_outline.h"

#include <algorithm>
#include <map>
#include <set>

#include "codec/wire/field.h"
#include "core/text.h"
#include "tensorwire/saved_model.pb.h"

namespace tensorwire::detail::formats {
namespace {

std::string_view text_in(const Reader& value) { return as_chars(value.buffered()); }

// An input or a tensor is called "node:0", and inside a function "node:output:0".
std::string_view node_of(std::string_view input) { return input.substr(0, input.find(':')); }

bool is_among(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

}  // namespace

Status GraphOutline::add_saved_model(const Reader& saved_model) {
  return for_each_value(saved_model, proto::SavedModel::kMetaGraphsFieldNumber,
                        [&](const Reader& meta_graph) { return add_meta_graph(meta_graph); });
}

Status GraphOutline::add_meta_graph(const Reader& meta_graph) {
  using Meta = proto::MetaGraphDef;
  std::vector<std::string_view> saver_nodes;
  bool has_object_graph = false;
  TW_TRY(for_each_field(meta_graph, depth_allowed({}), [&](const Field& field) -> Status {
    has_object_graph = has_object_graph || field.number == Meta::kObjectGraphDefFieldNumber;
    if (!field.is(Meta::kSaverDefFieldNumber, WireType::bytes)) return {};
    // The saver's texts are the names of its nodes for the file name, for saving and for restoring.
    saver_nodes.clear();
    return for_each_field(field.value, depth_allowed({}), [&](const Field& name) {
      if (name.type == WireType::bytes && saver_nodes.size() < 3)
        saver_nodes.push_back(node_of(text_in(name.value)));
      return Status();
    });
  }));
  return for_each_value(meta_graph, Meta::kGraphDefFieldNumber, [&](const Reader& graph) {
    return add_graph(graph, saver_nodes, has_object_graph);
  });
}

Status GraphOutline::add_graph(const Reader& graph,
                               const std::vector<std::string_view>& saver_nodes, bool captures) {
  TW_TRY(add_nodes(graph, proto::GraphDef::kNodeFieldNumber, 0, saver_nodes,
                   captures ? Use::captured : Use::operand));
  return for_each_value(graph, proto::GraphDef::kLibraryFieldNumber, [&](const Reader& library) {
    return for_each_value(
        library, proto::FunctionDefLibrary::kFunctionFieldNumber,
        [&](const Reader& function) -> Status {
          function_names.emplace_back();
          TW_TRY(for_each_value(
              function, proto::FunctionDef::kSignatureFieldNumber, [&](const Reader& signature) {
                return for_each_value(signature, proto::OpDef::kNameFieldNumber,
                                      [&](const Reader& name) {
                                        return function_names.back() = text_in(name), Status();
                                      });
              }));
          return add_nodes(function, proto::FunctionDef::kNodeDefFieldNumber,
                           function_names.size() - 1, {}, Use::operand);
        });
  });
}

Status GraphOutline::add_nodes(const Reader& holder, std::uint32_t field, std::size_t scope,
                               const std::vector<std::string_view>& saver_nodes, Use usual) {
  using Node = proto::NodeDef;
  const std::size_t first = constants.size();
  std::map<std::string_view, Use> uses;     // of the nodes that feed a table or the saver
  std::set<std::string_view> saver_scopes;  // such as "save/"
  bool is_saver_function = false;
  TW_TRY(for_each_value(holder, field, [&](const Reader& node) -> Status {
    std::string_view name;
    std::string_view op;
    TW_TRY(for_each_field(node, depth_allowed({}), [&](const Field& part) {
      if (part.is(Node::kNameFieldNumber, WireType::bytes)) name = text_in(part.value);
      if (part.is(Node::kOpFieldNumber, WireType::bytes)) op = text_in(part.value);
      return Status();
    }));
    if (op == "Const") constants.push_back({node.offset(), node.end_offset(), name, scope, usual});
    if (op == "Const" || op == "NoOp") return {};
    has_operations = true;
    has_variables = has_variables || is_among(op, {"VarHandleOp", "VariableV2", "Variable"});
    const bool is_restore = is_among(op, {"RestoreV2", "Restore", "RestoreSlice"});
    restores = restores || is_restore;

    const bool saves =
        is_restore || is_among(op, {"SaveV2", "Save", "SaveSlices", "MergeV2Checkpoints"});
    is_saver_function = is_saver_function || (saves && scope != 0);
    if (saves && name.find('/') != std::string_view::npos)
      saver_scopes.insert(name.substr(0, name.rfind('/') + 1));
    const bool is_saver = saves || std::ranges::find(saver_nodes, name) != saver_nodes.end();
    if (!is_saver && !op.starts_with("LookupTableImport") &&
        !is_among(op, {"InitializeTable", "InitializeTableV2"}))
      return {};
    return for_each_value(node, Node::kInputFieldNumber, [&](const Reader& input) {
      return uses.try_emplace(node_of(text_in(input)), is_saver ? Use::saver : Use::table),
             Status();
    });
  }));

  for (Constant& constant : std::span(constants).subspan(first)) {
    if (const auto use = uses.find(constant.name); use != uses.end()) constant.use = use->second;
    // No scope is inside another in a real graph, so the nearest before the name is the one to try.
    const auto after = saver_scopes.upper_bound(constant.name);
    if (is_saver_function ||
        (after != saver_scopes.begin() && constant.name.starts_with(*std::prev(after)))) {
      constant.use = Use::saver;
    }
  }
  return {};
}

std::vector<std::string> GraphOutline::scope_prefixes() const {
  // Functions of one name are told apart by the order of their counters.
  std::map<std::string_view, std::vector<std::tuple<std::size_t, std::string_view, std::size_t>>>
      traces;
  for (std::size_t scope = 1; scope < function_names.size(); ++scope) {
    std::string_view name = function_names[scope];
    if (constexpr std::string_view start = "__inference_"; name.starts_with(start))
      name.remove_prefix(start.size());
    const std::size_t last = name.find_last_not_of("0123456789");
    const bool has_counter = last != std::string_view::npos && name[last] == '_';
    constexpr std::size_t longest = 200;
    traces[name.substr(0, std::min(has_counter ? last : name.size(), longest))].emplace_back(
        name.size(), name, scope);
  }
  std::vector<std::string> prefixes(function_names.size());
  for (auto& [name, functions] : traces) {
    std::ranges::sort(functions);
    for (std::size_t i = 0; i < functions.size(); ++i) {
      prefixes[std::get<2>(functions[i])] =
          std::string(name) + (i == 0 ? "" : '.' + std::to_string(i + 1)) + '/';
    }
  }
  return prefixes;
}

}  // namespace tensorwire::detail::formats
