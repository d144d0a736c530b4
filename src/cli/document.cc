#include "document.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "escape.h"
#include "failure.h"
#include "output.h"
#include "tensorwire/message.h"

namespace tensorwire::cli {
namespace {

DecodeOptions decode_options(const ReadArguments& arguments, const std::filesystem::path& file) {
  DecodeOptions options;
  options.lenient = arguments.lenient;
  if (arguments.max_bytes) {
    options.limits.max_decoded_bytes = options.limits.max_fill_bytes = *arguments.max_bytes;
  }
  if (!arguments.data_dir.empty()) {
    options.external_data_dir = arguments.data_dir;
  } else if (std::error_code ignored; file != "-" && is_regular_file(file, ignored)) {
    // A pipe such as /dev/stdin has no folder that the user meant to offer.
    options.external_data_dir = file.has_parent_path() ? file.parent_path() : ".";
  }
  return options;
}

std::string list_of(const std::vector<const Entry*>& entries) {
  constexpr std::size_t most_shown = 10;
  std::string lines;
  for (const Entry* entry : std::span(entries).first(std::min(entries.size(), most_shown))) {
    lines.append("\n  ").append(printable(entry->path + "  " + entry->name));
  }
  if (entries.size() > most_shown) {
    lines += "\n  and " + std::to_string(entries.size() - most_shown) + " more";
  }
  return lines;
}

}  // namespace

template <class T>
T Document::checked(Result<T> result) const {
  if (!result) refuse(result.error());
  return std::move(result).value();
}

Document::Document(const ReadArguments& arguments)
    : path_(file_named_by(arguments.file)),
      schemas_(arguments.descriptor_set),
      input_(path_),
      options_(decode_options(arguments, path_)) {
  if (is_npy(input_.content())) {
    entries_.push_back({".", "", checked(inspect_npy(input_.content(), options_))});
    return;
  }
  message_ = identify(input_.content(), path_.filename(), schemas_, arguments);
  find_in_message(!arguments.type.empty());
}

void Document::find_in_message(bool type_is_stated) {
  const WireFit& fit = message_->fit;
  const auto refuse_as_type = [&](Error error) {
    if (type_is_stated) error.message += better_type_hint(wire(), *message_, schemas_);
    refuse(std::move(error));
  };
  if (fit.truncated) {
    refuse_as_type({ErrorCode::malformed, fit.damage_offset, "it is truncated: " + fit.damage});
  }
  auto found = find_tensors(wire(), *message_->type.descriptor, options_);
  if (!found) refuse_as_type(found.error());
  // find_tensors skips what leads to no tensor, and would pass damage there in silence.
  if (!fit.damage.empty() && parsed_by_protobuf() == nullptr) {
    refuse_as_type({ErrorCode::malformed, fit.damage_offset, "it is damaged: " + fit.damage});
  }
  tensors_ = std::move(*found);
  for (const TensorRef& tensor : tensors_)
    entries_.push_back({tensor.path, tensor.name, tensor.info});

  if (entries_.empty() && fit.oddities != 0 && !fit.is_plausible()) {
    tell("warning: the file has fields that " + kind() + " does not" +
         better_type_hint(wire(), *message_, schemas_));
  }
}

std::string Document::kind() const {
  return message_ ? printable(message_->type.name) : "NumPy array";
}

Dialect Document::dialect() const {
  const bool onnx = message_ && message_->type.name.find("onnx.") != std::string::npos;
  return onnx ? Dialect::onnx : Dialect::tensorflow;
}

const Entry& Document::find(const std::string& path_or_name) const {
  const auto is = [&](const std::string& text) {
    return text == path_or_name || printable(text) == path_or_name;
  };
  std::vector<const Entry*> named;
  std::vector<const Entry*> alike;
  for (const Entry& entry : entries_) {
    if (is(entry.path)) return entry;
    // TensorFlow calls a node's first output "node:0".
    if (!entry.name.empty() && (is(entry.name) || is(entry.name + ":0"))) named.push_back(&entry);
    if ((entry.path + ' ' + entry.name).find(path_or_name) != std::string::npos) {
      alike.push_back(&entry);
    }
  }
  if (named.size() == 1) return *named.front();
  if (!named.empty()) {
    refuse_input(count_text(named.size(), "tensor") + " are named " + printable(path_or_name) +
                 "; give --tensor one of their paths:" + list_of(named));
  }
  refuse_input(
      "no tensor has the path or name " + printable(path_or_name) +
      (alike.empty() ? "; `tensorwire list` shows them" : "; these are close:" + list_of(alike)));
}

void Document::check_total_size() const { checked(check_limits(tensors_, options_.limits)); }

Tensor Document::decode(const Entry& entry, std::optional<DType> convert_to) const {
  DecodeOptions options = options_;
  options.convert_to = convert_to;
  if (!message_) return checked(decode_npy(input_.content(), options));
  return checked(tensors_[static_cast<std::size_t>(&entry - entries_.data())].decode(options));
}

std::string Document::message_text() const {
  const auto message = parsed_by_protobuf();
  std::string text;
  if (message == nullptr || !google::protobuf::TextFormat::PrintToString(*message, &text)) {
    refuse({ErrorCode::malformed, 0, "protobuf cannot parse it"});
  }
  return text;
}

void Document::mention_checkpoint() const {
  std::filesystem::path index;
  if (path_.stem() == "saved_model") index = path_.parent_path() / "variables/variables.index";
  if (path_.extension() == ".meta")
    index = std::filesystem::path(path_).replace_extension(".index");
  if (std::error_code ignored; exists(index, ignored)) {
    tell("note: these are the graph's constants; its variables are in the checkpoint " +
         printable(index.replace_extension().native()) + ", which is not protobuf");
  }
}

std::string_view Document::wire() const {
  return message_->wire_of_text ? *message_->wire_of_text : input_.content();
}

std::unique_ptr<google::protobuf::Message> Document::parsed_by_protobuf() const {
  auto message = schemas_.new_message(message_->type);
  if (!message->ParsePartialFromArray(wire().data(), static_cast<int>(wire().size())))
    message.reset();
  return message;
}

void Document::refuse(Error error) const {
  std::string context = message_ ? "read as " + kind() : "";
  // An offset into the binary form of a text would mean nothing to its author.
  if (error.offset != 0 && !(message_ && message_->wire_of_text)) {
    context.append(context.empty() ? "" : ", ").append("at byte " + std::to_string(error.offset));
  }
  refuse_input(in_command_terms(error) + (context.empty() ? "" : " (" + context + ')'));
}

}  // namespace tensorwire::cli
