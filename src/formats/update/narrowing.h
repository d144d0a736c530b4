#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/update/message_edits.h"

// What frozen graphs and ONNX models share for `store_as`. A weight that is *narrowed* keeps its
// name and is stored in that dtype. A new Cast node gives it its old dtype back, and the nodes that
// used the weight use the Cast.
namespace tensorwire::detail::formats {

/// The entries that are narrowed.
using Narrowed = std::set<std::size_t>;

/// Decides which constants of a graph are weights, and which are settings that must stay exact,
/// such as the scales of a resize, or floats that are cast to indices. It borrows all names.
class Narrowing {
 public:
  Narrowing(const Update& update, const std::vector<PlacedTensor>& tensors);

  Status check_dtype() const;

  /// The entry of the TensorProto that is one of these values, if it is a floating weight.
  std::optional<std::size_t> weight_in(const std::vector<Reader>& values) const;

  void add_node(std::string_view op, bool casts_to_integer, std::vector<std::string_view> inputs,
                const std::vector<std::string_view>& outputs);

  /// For a value that others see, such as an output of the graph.
  void keep_exact(std::string_view name) { exact_.insert(name); }

  void add_name(std::string_view name) { names_.insert(name); }

  /// Narrows a weight if it should be, once every node has been added.
  bool narrow(std::size_t index, std::string_view name);

  /// A name that is like `wanted`, and that nothing else has.
  std::string new_name(std::string wanted);

  /// It is an error if no weight has the dtype after all.
  Result<Narrowed> finish() &&;

 private:
  void trace_settings();

  const Update& update_;
  std::map<std::size_t, std::size_t> entries_;  // by the offset of their TensorProto
  std::set<std::string_view> names_;
  std::set<std::string> new_names_;
  std::set<std::string_view> exact_;
  // The values that become settings, perhaps by way of the nodes in `sources_`.
  std::set<std::string_view> settings_;
  std::vector<std::string_view> untraced_;
  std::map<std::string_view, std::vector<std::string_view>> sources_;
  Narrowed narrowed_;
};

/// These add the Cast nodes for `store_as`. The caller stores the narrowed tensors.
Result<Narrowed> narrow_graph_def(const Update& update, const std::vector<PlacedTensor>& tensors,
                                  MessageEdits& edits);
Result<Narrowed> narrow_onnx_model(const Update& update, const std::vector<PlacedTensor>& tensors,
                                   MessageEdits& edits);

}  // namespace tensorwire::detail::formats
