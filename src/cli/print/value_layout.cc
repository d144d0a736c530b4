#include "print/value_layout.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "print/numbers.h"
#include "print/table.h"
#include "tensorwire/text.h"

namespace tensorwire::cli {
namespace {

constexpr std::size_t most_unabridged = 1000;
constexpr std::size_t edge_items = 3;
constexpr std::size_t line_width = 75;

std::string element_text(const TensorView& tensor, std::size_t index) {
  if (tensor.dtype() != DType::string) return number_text(tensor, index);
  constexpr std::size_t longest_shown = 200;
  const std::string_view text = tensor.strings().value()[index];
  std::string_view rest = text;
  while (!rest.empty() && text.size() - rest.size() < longest_shown)
    rest.remove_prefix(first_character(rest).size());
  return in_quotes(text.substr(0, text.size() - rest.size())) + (rest.empty() ? "" : "...");
}

class ValueLayout {
 public:
  explicit ValueLayout(const TensorView& tensor)
      : tensor_(tensor),
        sizes_(tensor.shape().begin(), tensor.shape().end()),
        abridged_(tensor.shape().element_count() > most_unabridged) {
    // Many short axes leave nothing out, so their elements are shown as one axis.
    constexpr std::size_t most_shown = 10'000;
    std::size_t shown = 1;
    for (const std::size_t size : sizes_) shown *= abridges(size) ? 2 * edge_items : size;
    flattened_ = shown > most_shown;
    if (flattened_) sizes_ = {tensor.shape().element_count()};
  }

  std::string text() {
    // The first pass finds the width of the columns.
    for (int pass = 0; pass < 2; ++pass) {
      text_ = flattened_ ? "flattened:\n" : "";
      append_block(0, 0);
    }
    return text_;
  }

 private:
  bool abridges(std::size_t size) const { return abridged_ && size > 2 * edge_items; }

  // `block` counts the blocks of this axis that come before.
  void append_block(std::size_t axis, std::size_t block) {
    const std::size_t size = sizes_[axis];
    const bool innermost = axis + 1 == sizes_.size();
    text_ += '[';
    for (std::size_t i = 0; i < size; ++i) {
      const bool gap = abridges(size) && i == edge_items;
      if (innermost) {
        append_word(gap ? "..." : cell(block * size + i), i == 0);
      } else {
        if (i != 0) text_.append(sizes_.size() - axis - 1, '\n').append(axis + 1, ' ');
        if (gap) text_ += "...";
        if (!gap) append_block(axis + 1, block * size + i);
      }
      if (gap) i = size - edge_items - 1;
    }
    text_ += ']';
  }

  std::string cell(std::size_t index) {
    const std::string text = element_text(tensor_, index);
    if (tensor_.dtype() != DType::string) cell_width_ = std::max(cell_width_, text.size());
    return std::string(cell_width_ - std::min(cell_width_, text.size()), ' ').append(text);
  }

  void append_word(const std::string& word, bool first_in_row) {
    const std::size_t column = width_of(std::string_view(text_).substr(text_.rfind('\n') + 1));
    if (!first_in_row) {
      const bool fits = column + 1 + width_of(word) + sizes_.size() <= line_width;
      text_.append(fits ? "" : "\n").append(fits ? 1 : sizes_.size(), ' ');
    }
    text_ += word;
  }

  const TensorView& tensor_;
  std::vector<std::size_t> sizes_;
  bool abridged_;
  bool flattened_ = false;
  std::size_t cell_width_ = 0;
  std::string text_;
};

}  // namespace

std::string values_text(const TensorView& tensor) {
  if (tensor.shape().element_count() == 0) return "[]";
  if (tensor.shape().rank() == 0) return element_text(tensor, 0);
  return ValueLayout(tensor).text();
}

}  // namespace tensorwire::cli
