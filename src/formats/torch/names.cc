#include "formats/torch/names.h"

#include <algorithm>
#include <map>

#include "codec/wire/field.h"
#include "message/path.h"

namespace tensorwire::detail::formats {
namespace {

using ValueId = PickleValue::Id;

// For each value, whether it is a tensor or leads to one. Going up from the tensors takes linear
// time, however the values share and circle.
std::vector<bool> find_holders(const Pickle& pickle) {
  std::vector<std::pair<ValueId, ValueId>> held_by;
  std::vector<ValueId> found;
  std::vector<bool> holds(pickle.values.size());
  for (ValueId id = 0; id < holds.size(); ++id) {
    const PickleValue& value = pickle[id];
    holds[id] = is_torch_tensor(pickle, value);
    if (holds[id]) found.push_back(id);
    for (const auto* list : {&value.items, &value.entries, &value.state}) {
      for (const ValueId inner : *list) held_by.emplace_back(inner, id);
    }
  }
  std::ranges::sort(held_by);
  while (!found.empty()) {
    const ValueId inner = found.back();
    found.pop_back();
    for (const auto& [ignored, holder] :
         std::ranges::equal_range(held_by, inner, {}, &std::pair<ValueId, ValueId>::first)) {
      if (!holds[holder]) found.push_back(holder);
      holds[holder] = true;
    }
  }
  return holds;
}

class TensorNamer {
 public:
  TensorNamer(Document& document, const Pickle& pickle, const FindStorage& find_storage)
      : document_(document),
        pickle_(pickle),
        find_storage_(find_storage),
        holds_(find_holders(pickle)),
        is_open_(holds_.size()),
        steps_left_(16 * pickle.values.size() + 100'000) {}

  Status visit(ValueId id, int depth_left) {
    if (steps_left_-- == 0) {
      return fail(ErrorCode::limit_exceeded, 0,
                  "the pickle's containers share each other too often");
    }
    // A container that holds itself has its tensors named already.
    if (!holds_[id] || is_open_[id]) return {};
    if (depth_left < 0) {
      return fail(ErrorCode::limit_exceeded, 0, "the pickle nests deeper than ", Option::max_depth,
                  " allows");
    }
    is_open_[id] = true;
    TW_TRY(visit_holder(pickle_[id], depth_left - 1));
    is_open_[id] = false;
    return {};
  }

 private:
  Status visit_holder(const PickleValue& value, int depth_left) {
    if (is_torch_tensor(pickle_, value)) {
      TW_TRY(add(torch_item(pickle_, value, find_storage_)));
      return visit_attributes(value, depth_left);
    }
    if (value.kind == PickleValue::Kind::sequence) {
      for (std::size_t i = 0; i < value.items.size(); ++i)
        TW_TRY(visit_as(std::to_string(i), value.items[i], depth_left));
      return {};
    }
    for (std::size_t i = 0; i < value.entries.size(); i += 2) {
      TW_TRY(visit_entry(i / 2, value.entries[i], value.entries[i + 1], depth_left));
    }
    const auto any_holds = [&](const std::vector<ValueId>& ids) {
      steps_left_ -= std::min(steps_left_, ids.size());
      return std::ranges::any_of(ids, [&](ValueId id) { return holds_[id]; });
    };
    const bool in_state = any_holds(value.state);
    if (!in_state && !any_holds(value.items)) return {};
    if (const PickleValue* const pairs = in_state ? nullptr : pairs_of(value)) {
      for (std::size_t i = 0; i < pairs->items.size(); ++i) {
        const std::vector<ValueId>& pair = pickle_[pairs->items[i]].items;
        TW_TRY(pair.size() == 2 ? visit_entry(i, pair[0], pair[1], depth_left)
                                : visit_as(std::to_string(i), pairs->items[i], depth_left));
      }
      return {};
    }
    return add(Item::bad(fail(ErrorCode::unsupported, 0, "it is a pickled object of the class ",
                              printable(callee_of(pickle_, value)),
                              ", which has tensors inside; save its state_dict()")));
  }

  // Python 2 pickled an OrderedDict as a call with a list of pairs.
  const PickleValue* pairs_of(const PickleValue& call) const {
    if (callee_of(pickle_, call) != "collections.OrderedDict" || call.items.size() != 2)
      return nullptr;
    const std::vector<ValueId>& arguments = pickle_[call.items[1]].items;
    const bool is_list =
        arguments.size() == 1 && pickle_[arguments[0]].kind == PickleValue::Kind::sequence;
    return is_list ? &pickle_[arguments[0]] : nullptr;
  }

  // A tensor can have attributes of the user's, which are its wrapper's last argument.
  Status visit_attributes(const PickleValue& tensor, int depth_left) {
    const std::string_view callee = callee_of(pickle_, tensor);
    const bool has_them =
        callee.ends_with("_with_state") || callee.find("_from_type") != std::string_view::npos;
    if (!has_them || tensor.items.size() != 2 || pickle_[tensor.items[1]].items.size() != 4)
      return {};
    return visit(pickle_[tensor.items[1]].items[3], depth_left);
  }

  Status visit_entry(std::size_t place, ValueId key, ValueId value, int depth_left) {
    if (holds_[key]) TW_TRY(visit_as(std::to_string(place) + ".key", key, depth_left));
    return visit_as(holds_[value] ? text_of_key(pickle_[key], place) : "", value, depth_left);
  }

  std::string text_of_key(const PickleValue& key, std::size_t place) const {
    if (key.kind == PickleValue::Kind::text || !key.text.empty()) return key.text;
    return key.kind == PickleValue::Kind::integer ? std::to_string(key.number)
                                                  : std::to_string(place);
  }

  Status visit_as(const std::string& part, ValueId id, int depth_left) {
    TW_TRY(allowance_.take_text(part.size()));
    const std::size_t outer_size = name_.size();
    name_.append(parts_++ == 0 ? "" : ".").append(part);
    TW_TRY(visit(id, depth_left));
    name_.resize(outer_size);
    --parts_;
    return {};
  }

  // Two tensors that get one name are both kept, with paths that tell them apart.
  Status add(Item item) {
    TW_TRY(allowance_.take_text(2 * name_.size()));
    std::string path = name_.empty() ? std::string(root_path) : name_;
    for (std::size_t& count = uses_[path]; count++ != 0;) {
      std::string numbered = path + '#' + std::to_string(count);
      if (!uses_.emplace(numbered, 1).second) continue;
      return document_.add(numbered, name_, std::move(item));
    }
    return document_.add(path, name_, std::move(item));
  }

  Document& document_;
  const Pickle& pickle_;
  const FindStorage& find_storage_;
  std::vector<bool> holds_;
  std::vector<bool> is_open_;
  std::size_t steps_left_;
  Allowance allowance_{document_.options().decode.limits, pickle_.end};
  std::string name_;
  std::size_t parts_ = 0;
  std::map<std::string, std::size_t> uses_;
};

}  // namespace

Status list_pickled_tensors(Document& document, const Pickle& pickle,
                            const FindStorage& find_storage) {
  document.kind = "PyTorch weights";
  // Hugging Face's loaders refuse safetensors whose metadata does not say this.
  document.metadata["format"] = "pt";
  const auto is_array = [](const PickleValue& value) {
    return value.kind == PickleValue::Kind::global && value.text == "numpy.ndarray";
  };
  if (std::ranges::any_of(pickle.values, is_array)) {
    document.notes.emplace_back("note: the file also holds NumPy arrays, which are not read");
  }
  return TensorNamer(document, pickle, find_storage)
      .visit(pickle.root, depth_allowed(document.options().decode.limits));
}

}  // namespace tensorwire::detail::formats
