#include "message/find/schema.h"

#include <mutex>
#include <unordered_map>

#include "message/find/recognise.h"

namespace tensorwire::detail::message {
namespace {

using TypePlans = std::deque<TypePlan>;  // the root's is first; empty if it can hold no tensor

// The message type that a field holds; of a map, the type of its values.
const Descriptor* held_type(const FieldDescriptor& field) {
  return field.is_map() ? field.message_type()->map_value()->message_type() : field.message_type();
}

bool is_text(const FieldDescriptor* field, bool repeated) {
  return field != nullptr && field->type() == FieldDescriptor::TYPE_STRING &&
         field->is_repeated() == repeated;
}

// An ONNX node is known by its output, a summary by its tag, and anything else by its name.
const FieldDescriptor* label_field(const Descriptor& type) {
  const FieldDescriptor* output = type.FindFieldByName("output");
  if (is_text(output, true) && type.FindFieldByName("op_type") != nullptr) return output;
  for (const char* name : {"name", "tag"}) {
    if (is_text(type.FindFieldByName(name), false)) return type.FindFieldByName(name);
  }
  return nullptr;
}

class Planner {
 public:
  explicit Planner(const Descriptor& root, std::span<const SoughtType> sought = {})
      : sought_(sought) {
    list_types(root);
    mark_leading_types();
  }

  std::unique_ptr<const TypePlans> plans() {
    auto plans = std::make_unique<TypePlans>();
    for (Node& node : nodes_) {
      if (node.leads) node.plan = &plans->emplace_back(node.own);
    }
    for (const Node& node : nodes_) {
      if (node.leads) fill_plan(node);
    }
    return plans;
  }

 private:
  struct Node {
    const Descriptor* type;
    TypePlan own{};  // its plan, without the routes
    bool leads = false;
    std::vector<std::size_t> holders{};
    TypePlan* plan = nullptr;
  };

  std::size_t add_type(const Descriptor& type) {
    const auto [place, added] = index_.try_emplace(&type, nodes_.size());
    if (added) {
      Node& node = nodes_.emplace_back(Node{&type});
      if (sought_.empty()) {
        node.own.tensor = recognise_tensor(type);
        node.own.infer = recognise_infer_message(type);
      }
      for (const SoughtType& sought : sought_) {
        if (sought.type == &type) node.own.sought = &sought;
      }
      node.leads = node.own.has_values();
    }
    return place->second;
  }

  void list_types(const Descriptor& root) {
    for (std::size_t holder = add_type(root); holder < nodes_.size(); ++holder) {
      const Descriptor& type = *nodes_[holder].type;
      for (int i = 0; i < type.field_count(); ++i) {
        const Descriptor* held = held_type(*type.field(i));
        if (held == nullptr) continue;
        const std::size_t place = add_type(*held);
        nodes_[place].holders.push_back(holder);
      }
    }
  }

  void mark_leading_types() {
    std::vector<std::size_t> work;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].leads) work.push_back(i);
    }
    while (!work.empty()) {
      const Node& node = nodes_[work.back()];
      work.pop_back();
      for (const std::size_t holder : node.holders) {
        if (!std::exchange(nodes_[holder].leads, true)) work.push_back(holder);
      }
    }
  }

  const TypePlan* target_of(const FieldDescriptor& field) const {
    const Descriptor* held = held_type(field);
    return held == nullptr ? nullptr : nodes_[index_.at(held)].plan;
  }

  bool is_rival(const FieldDescriptor& field) const {
    const auto* oneof = field.real_containing_oneof();
    for (int i = 0; oneof != nullptr && i < oneof->field_count(); ++i) {
      if (target_of(*oneof->field(i)) != nullptr) return true;
    }
    return false;
  }

  void fill_plan(const Node& node) const {
    TypePlan& plan = *node.plan;
    const FieldDescriptor* label = plan.tensor == nullptr ? label_field(*node.type) : nullptr;
    plan.labelled_by_output = label != nullptr && label->is_repeated();

    for (int i = 0; i < node.type->field_count(); ++i) {
      const FieldDescriptor& field = *node.type->field(i);
      Route route{&field, field.name(), static_cast<std::uint32_t>(field.number()),
                  Route::Kind::singular, wire_type_of(field)};
      route.target = target_of(field);
      route.labels = &field == label;
      if (const auto* oneof = field.real_containing_oneof()) route.oneof = oneof->index();
      if (route.target == nullptr) {
        if (!is_rival(field) && !route.labels) continue;
        route.kind = is_rival(field) ? Route::Kind::rival : Route::Kind::label;
      } else if (field.is_map()) {
        route.kind = Route::Kind::map;
        route.key = field.message_type()->map_key();
        route.key_wire_type = wire_type_of(*route.key);
      } else if (field.is_repeated()) {
        route.kind = Route::Kind::repeated;
        route.counter = plan.counters++;
      }
      plan.routes.push_back(route);
    }
    for (const Route& route : plan.routes) {
      if (route.number < plan.low_routes.size()) plan.low_routes[route.number] = &route;
    }
  }

  std::span<const SoughtType> sought_;
  std::vector<Node> nodes_;
  std::unordered_map<const Descriptor*, std::size_t> index_;
};

const TypePlan* root_of(const TypePlans& plans) { return plans.empty() ? nullptr : &plans.front(); }

const TypePlan* root_of_generated(const Descriptor& type) {
  struct Cache {
    std::mutex mutex;
    std::unordered_map<const Descriptor*, std::unique_ptr<const TypePlans>> plans;
  };
  static Cache& cache = *new Cache;  // never destroyed, so that it can be used while exiting
  const std::scoped_lock lock(cache.mutex);
  auto& plans = cache.plans[&type];
  if (!plans) plans = Planner(type).plans();
  return root_of(*plans);
}

}  // namespace

Schema::Schema(const Descriptor& type) {
  // Spares the lock when one type is used again and again.
  thread_local std::pair<const Descriptor*, const TypePlan*> last_generated{};
  if (last_generated.first == &type) {
    root_ = last_generated.second;
  } else if (type.file()->pool() == google::protobuf::DescriptorPool::generated_pool()) {
    root_ = root_of_generated(type);
    last_generated = {&type, root_};
  } else {
    own_plans_ = Planner(type).plans();
    root_ = root_of(*own_plans_);
  }
}

Schema::Schema(const Descriptor& type, std::span<const SoughtType> sought)
    : own_plans_(Planner(type, sought).plans()) {
  root_ = root_of(*own_plans_);
}

}  // namespace tensorwire::detail::message
