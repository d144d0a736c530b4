#pragma once

#include <string_view>

namespace tensorwire::detail {

/// How errors name the options that would help. A program that offers them under other names says
/// so once, and then never has to rewrite a message, in which a file's own text could be mistaken
/// for ours.
struct Terms {
  std::string_view lenient = "`lenient`";
  std::string_view max_decoded_bytes = "Limits::max_decoded_bytes";
  std::string_view max_fill_bytes = "Limits::max_fill_bytes";
  std::string_view max_depth = "Limits::max_depth";
  std::string_view max_tensors = "Limits::max_tensors";
  std::string_view external_data_dir = "DecodeOptions::external_data_dir";
  std::string_view convert_to = "convert it to";  // before a dtype
  std::string_view before_item = " ";             // of a list
  std::string_view between_items = ",";
  std::string_view give_path = "use one of their paths";
  std::string_view list_tensors = "Weights::entries lists them";
  std::string_view choose_type = "give find_tensors the descriptor of one";
  std::string_view state_type = "give find_tensors its descriptor";
};

/// Set before any other thread runs, if at all.
extern constinit Terms terms;

}  // namespace tensorwire::detail
