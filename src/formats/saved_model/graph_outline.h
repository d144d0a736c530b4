#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codec/wire/reader.h"

namespace tensorwire::detail::formats {

/// What a TensorFlow graph does with each of its Const nodes. It borrows the message.
struct GraphOutline {
  enum class Use : std::uint8_t {
    operand,   // of some operation
    captured,  // a tensor that a TensorFlow 2 function took from outside itself
    table,     // the keys or the values of a lookup table
    saver,     // a name or a number for saving and restoring
  };

  struct Constant {
    std::size_t begin;  // of its node on the wire
    std::size_t end;
    std::string_view name;
    std::size_t scope;  // 0 for the main graph, and else a function's number
    Use use = Use::operand;
  };

  void add_saved_model(const Reader& saved_model);
  void add_meta_graph(const Reader& meta_graph);
  void add_graph(const Reader& graph) { add_graph(graph, {}, false); }

  /// For each scope, the start of its constants' names, which is the same each time that one model
  /// is saved. TensorFlow's own names for functions end in a counter that is not.
  std::vector<std::string> scope_prefixes() const;

  /// Whether the graph cannot run until its variables are restored from a checkpoint.
  bool needs_checkpoint() const { return has_variables && restores; }

  std::vector<Constant> constants;  // in wire order within each scope
  std::vector<std::string_view> function_names{""};
  bool has_variables = false;
  bool restores = false;
  bool has_operations = false;  // other than Const and NoOp

 private:
  void add_graph(const Reader& graph, const std::vector<std::string_view>& saver_nodes,
                 bool captures);
  void add_nodes(const Reader& holder, std::uint32_t field, std::size_t scope,
                 const std::vector<std::string_view>& saver_nodes, Use usual);
};

}  // namespace tensorwire::detail::formats
