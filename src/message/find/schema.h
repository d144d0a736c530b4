#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "codec/infer/datatypes.h"
#include "codec/tensor_proto/dialect.h"
#include "codec/wire/pieces.h"
#include "message/descriptors.h"

namespace tensorwire::detail::message {

struct TypePlan;

/// A field that matters to a search for tensors.
struct Route {
  enum class Kind : std::uint8_t {
    singular,
    repeated,
    map,
    rival,  // leads to no tensor, but shares a oneof with a field that does
    label,  // names the message
  };

  const FieldDescriptor* field;
  std::string_view name;
  std::uint32_t number;
  Kind kind;
  WireType wire_type;
  bool labels = false;  // it names the message, as a rival may too
  int oneof = -1;
  std::uint32_t counter = 0;         // repeated fields: its place among them
  const TypePlan* target = nullptr;  // of a map, the type of its values
  const FieldDescriptor* key = nullptr;
  WireType key_wire_type = WireType::bytes;
};

/// A type that a search looks for in place of tensors, and which of its messages are wanted.
struct SoughtType {
  const Descriptor* type;
  bool (*wants)(const Pieces& message);
};

/// What to read in a message type that can lead to a tensor. All else is skipped.
struct TypePlan {
  const DialectRules* tensor = nullptr;  // if the type is a tensor itself
  const InferFields* infer = nullptr;    // if the type is a KServe request or response
  const SoughtType* sought = nullptr;
  std::vector<Route> routes;
  std::uint32_t counters = 0;
  bool labelled_by_output = false;  // an ONNX node
  std::array<const Route*, 32> low_routes{};

  /// Whether a message of this type has values of its own, and not only in the messages it holds.
  bool has_values() const { return tensor != nullptr || infer != nullptr || sought != nullptr; }

  const Route* route(std::uint32_t number) const {
    if (number < low_routes.size()) return low_routes[number];
    for (const Route& candidate : routes) {
      if (candidate.number == number) return &candidate;
    }
    return nullptr;
  }
};

/// The plans of a message type and of all that it holds.
class Schema {
 public:
  /// Generated types live for ever, so theirs is worked out once. Another pool may be destroyed and
  /// its addresses reused, so theirs is worked out for each call.
  explicit Schema(const Descriptor& type);

  /// For a search for other types than tensors. It borrows `sought`.
  Schema(const Descriptor& type, std::span<const SoughtType> sought);

  /// Null if the type can hold no tensor.
  const TypePlan* root() const { return root_; }

 private:
  const TypePlan* root_ = nullptr;
  std::unique_ptr<const std::deque<TypePlan>> own_plans_;
};

}  // namespace tensorwire::detail::message
