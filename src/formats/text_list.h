#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tensorwire::detail::formats {

/// Texts in order, where a long start that one shares with the one before is stored once. A map key
/// is on the wire once, but in the path of every tensor below it.
class TextList {
 public:
  void push_back(std::string_view text) {
    constexpr std::size_t worth_sharing = 64;
    auto shared = static_cast<std::size_t>(std::ranges::mismatch(text, last_).in1 - text.begin());
    if (shared < worth_sharing) shared = 0;
    std::size_t parent = nodes_.size() - 1;
    while (shared != 0 && nodes_[parent].shared >= shared) parent = nodes_[parent].parent;
    nodes_.push_back({parent, shared, tails_.size(), text.size()});
    tails_.append(text.substr(shared));
    last_ = text;
  }

  std::string operator[](std::size_t index) const {
    std::string text(nodes_[index].size, '\0');
    for (std::size_t end = text.size(); end != 0; index = nodes_[index].parent) {
      const Node& node = nodes_[index];
      tails_.copy(&text[node.shared], end - node.shared, node.tail);
      end = node.shared;
    }
    return text;
  }

  bool equals(std::size_t index, std::string_view text) const {
    if (text.size() != nodes_[index].size) return false;
    for (; !text.empty(); index = nodes_[index].parent) {
      const Node& node = nodes_[index];
      const std::string_view own = text.substr(node.shared);
      if (tails_.compare(node.tail, own.size(), own) != 0) return false;
      text.remove_suffix(own.size());
    }
    return true;
  }

  std::size_t size() const { return nodes_.size(); }
  bool is_empty(std::size_t index) const { return nodes_[index].size == 0; }

  void truncate(std::size_t count) {
    if (count < nodes_.size()) tails_.resize(nodes_[count].tail);
    nodes_.resize(count);
    last_.clear();
  }

 private:
  struct Node {
    std::size_t parent;  // starts with the same `shared` characters, and shares fewer itself
    std::size_t shared;
    std::size_t tail;  // where the other characters are
    std::size_t size;
  };

  std::vector<Node> nodes_;
  std::string tails_;
  std::string last_;
};

}  // namespace tensorwire::detail::formats
