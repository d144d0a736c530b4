#include "formats/saved_model/graph_outline.h"

#include <algorithm>
#include <map>
#include <set>

#include "codec/wire/field.h"
#include "codec/wire/lookup.h"
#include "core/text.h"
#include "tensorwire/saved_model.pb.h"

namespace tensorwire::detail::formats {
namespace {

// An input or a tensor is called "node:0", and inside a function "node:output:0".
std::string_view node_of(std::string_view input) { return input.substr(0, input.find(':')); }

}  // namespace

void GraphOutline::add_saved_model(const Reader& saved_model) {
  for_each_value_at(saved_model, {proto::SavedModel::kMetaGraphsFieldNumber},
                    [&](const Reader& meta_graph) { add_meta_graph(meta_graph); });
}

void GraphOutline::add_meta_graph(const Reader& meta_graph) {
  using Meta = proto::MetaGraphDef;
  // The saver's first three fields name its nodes for the file name, for saving and for restoring.
  std::vector<std::string_view> saver_nodes;
  for (const std::uint32_t number : {1U, 2U, 3U}) {
    const std::string_view name = text_at(meta_graph, {Meta::kSaverDefFieldNumber, number});
    if (!name.empty()) saver_nodes.push_back(node_of(name));
  }
  bool has_object_graph = false;
  for_each_value_at(meta_graph, {Meta::kObjectGraphDefFieldNumber},
                    [&](const Reader& /*objects*/) { has_object_graph = true; });
  for_each_value_at(meta_graph, {Meta::kGraphDefFieldNumber},
                    [&](const Reader& graph) { add_graph(graph, saver_nodes, has_object_graph); });
}

void GraphOutline::add_graph(const Reader& graph, const std::vector<std::string_view>& saver_nodes,
                             bool captures) {
  using Function = proto::FunctionDef;
  add_nodes(graph, proto::GraphDef::kNodeFieldNumber, 0, saver_nodes,
            captures ? Use::captured : Use::operand);
  const auto add_function = [&](const Reader& function) {
    function_names.push_back(
        text_at(function, {Function::kSignatureFieldNumber, proto::OpDef::kNameFieldNumber}));
    add_nodes(function, Function::kNodeDefFieldNumber, function_names.size() - 1, {}, Use::operand);
  };
  for_each_value_at(
      graph,
      {proto::GraphDef::kLibraryFieldNumber, proto::FunctionDefLibrary::kFunctionFieldNumber},
      add_function);
}

void GraphOutline::add_nodes(const Reader& holder, std::uint32_t field, std::size_t scope,
                             const std::vector<std::string_view>& saver_nodes, Use usual) {
  using Node = proto::NodeDef;
  const std::size_t first = constants.size();
  std::map<std::string_view, Use> uses;     // of the nodes that feed a table or the saver
  std::set<std::string_view> saver_scopes;  // such as "save/"
  bool is_saver_function = false;
  for_each_value_at(holder, {field}, [&](const Reader& node) {
    const std::string_view name = text_at(node, {Node::kNameFieldNumber});
    const std::string_view op = text_at(node, {Node::kOpFieldNumber});
    if (op == "Const") constants.push_back({node.offset(), node.end_offset(), name, scope, usual});
    if (op == "Const" || op == "NoOp") return;
    has_operations = true;
    has_variables = has_variables || is_one_of(op, {"VarHandleOp", "VariableV2", "Variable"});
    const bool is_restore = is_one_of(op, {"RestoreV2", "Restore", "RestoreSlice"});
    restores = restores || is_restore;

    const bool saves =
        is_restore || is_one_of(op, {"SaveV2", "Save", "SaveSlices", "MergeV2Checkpoints"});
    is_saver_function = is_saver_function || (saves && scope != 0);
    if (saves && name.find('/') != std::string_view::npos)
      saver_scopes.insert(name.substr(0, name.rfind('/') + 1));
    const bool is_saver = saves || std::ranges::find(saver_nodes, name) != saver_nodes.end();
    if (!is_saver && !op.starts_with("LookupTableImport") &&
        !is_one_of(op, {"InitializeTable", "InitializeTableV2"}))
      return;
    for_each_value_at(node, {Node::kInputFieldNumber}, [&](const Reader& input) {
      uses.try_emplace(node_of(text_of(input)), is_saver ? Use::saver : Use::table);
    });
  });

  for (Constant& constant : std::span(constants).subspan(first)) {
    if (const auto use = uses.find(constant.name); use != uses.end()) constant.use = use->second;
    // No scope is inside another in a real graph, so the nearest before the name is the one to try.
    const auto after = saver_scopes.upper_bound(constant.name);
    if (is_saver_function ||
        (after != saver_scopes.begin() && constant.name.starts_with(*std::prev(after)))) {
      constant.use = Use::saver;
    }
  }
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
