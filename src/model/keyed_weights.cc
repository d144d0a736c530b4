#include "model/keyed_weights.h"

#include <algorithm>

namespace tensorwire::detail::model {

Result<std::vector<KeyedWeight>> keyed_weights(const Document& document, ObjectGraph object_graph) {
  if (document.weights_fault) return document.about_file(*document.weights_fault);
  const auto is_wanted = [&](std::size_t index) {
    const Part part = document.origin(index).part;
    return (document.has_values(index) || document.is_bad(index)) &&
           (part == Part::weight ||
            (part == Part::object_graph && object_graph == ObjectGraph::kept));
  };

  enum class Key : std::uint8_t { undecided, name, path, none };
  std::vector<Key> keys(document.size());
  std::vector<KeyedWeight> weights;
  Allowance comparing(document.options().limits);
  for (std::size_t index = 0; index < document.size(); ++index) {
    if (!is_wanted(index)) continue;
    std::string name = document.name(index);
    std::string path = document.path(index);
    // A path wins over a name, as it does in a lookup.
    if (name.empty() || name == path || document.find_path(name)) {
      keys[index] = Key::path;
    }
    if (keys[index] == Key::undecided) {
      std::vector<std::size_t> namesakes = document.namesakes(name);
      std::erase_if(namesakes, [&](std::size_t other) { return !is_wanted(other); });
      const auto equal = document.are_equal(namesakes, comparing);
      TW_TRY(equal);
      for (const std::size_t other : namesakes) keys[other] = *equal ? Key::none : Key::path;
      const bool is_among = !namesakes.empty() && namesakes.front() == index;
      keys[index] = *equal && is_among ? Key::name : Key::path;
    }
    if (keys[index] == Key::none) continue;
    weights.push_back({std::move(keys[index] == Key::name ? name : path), index});
  }
  return weights;
}

}  // namespace tensorwire::detail::model
