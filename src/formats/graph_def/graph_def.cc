#include "formats/graph_def/graph_def.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "codec/elements/write_elements.h"
#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/lookup.h"
#include "codec/wire/writer.h"

namespace tensorwire::detail::formats {
namespace graph_def {

std::string attribute(std::string_view key, std::string_view value) {
  std::string entry;
  append_bytes_field(entry, map_key_field, key);
  append_bytes_field(entry, map_value_field, value);
  std::string field;
  append_bytes_field(field, attr_field, entry);
  return field;
}

std::string node_start(std::string_view name, std::string_view op) {
  std::string node;
  append_bytes_field(node, name_field, name);
  append_bytes_field(node, op_field, op);
  return node;
}

std::string type_value(DType dtype) {
  std::string value;
  append_varint_field(value, type_field, rules_of(Dialect::tensorflow).type_of(dtype).number);
  return value;
}

namespace {

// TensorFlow lets any node have attributes that start with an underscore.
constexpr std::string_view metadata_attribute = "_tensorwire_metadata";

bool is_node_name(std::string_view name) {
  const auto is_in = [](unsigned char c, std::string_view others) {
    return (c < 0x80 && std::isalnum(c) != 0) || others.find(static_cast<char>(c)) != others.npos;
  };
  // Each part after a '>' starts as the whole name does.
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool starts = i == 0 || name[i - 1] == '>';
    if (!is_in(static_cast<unsigned char>(name[i]), starts ? "." : "._-/>")) return false;
  }
  return !name.empty() && !name.ends_with('>');
}

// The fields around a tensor, outermost first: each is a tag, a length and some bytes of its own.
// The lengths get their widths before the tensor's padding is known, since that depends on them.
class Nest {
 public:
  Nest(std::string_view name, DType dtype, std::size_t largest_tensor) {
    levels_[0].own = node_start(name, "Const") + attribute("dtype", type_value(dtype));
    append_bytes_field(levels_[1].own, map_key_field, "value");
    std::size_t size = largest_tensor;
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      level->width = varint_size(size + level->own.size());
      size += level->size();
    }
    size_ = size - largest_tensor;
  }

  std::size_t size() const { return size_; }

  void write(std::size_t tensor_size, WireOutput& out) const {
    std::size_t left = size_ + tensor_size;
    for (const Level& level : levels_) {
      std::byte* const at = put_tag(out.extend(1 + level.width), level.number, WireType::bytes);
      put_varint(at, left - 1 - level.width, level.width);
      out.append(bytes_of(level.own), nullptr);
      left -= level.size();
    }
  }

 private:
  struct Level {
    std::uint32_t number;
    std::string own{};
    std::size_t width = 0;

    std::size_t size() const { return 1 + width + own.size(); }
  };

  std::array<Level, 4> levels_{{{node_field}, {attr_field}, {map_value_field}, {tensor_field}}};
  std::size_t size_;
};

Status write_const(std::string_view name, const TensorView& tensor, Target target,
                   std::size_t& position, const Sink& sink) {
  const DType dtype = target.dtype;
  const auto values = ValueWriter::size(tensor, rules_of(Dialect::tensorflow),
                                        form_of(Encoding::automatic, dtype), target);
  TW_TRY(values);
  const Extras none;
  TensorWriter writer(*values, none);
  const Nest nest(name, dtype, writer.largest_size(true));
  writer.align_at(position + nest.size());
  position += nest.size() + writer.size();
  TW_TRY(check_message_size(position));

  StringOutput start(nest.size());
  nest.write(writer.size(), start);
  if (dtype == DType::string) {
    writer.write(start, nullptr);
  } else {
    writer.write_header(start);
  }
  const std::string text = std::move(start).finish();
  TW_TRY(sink(bytes_of(text)));
  return dtype == DType::string ? Status()
                                : write_elements(tensor, {dtype}, sink, target.out_of_range);
}

std::string graph_end(std::span<const TensorToSave> tensors, const Metadata& metadata) {
  std::string end;
  if (!metadata.empty()) {
    std::string strings;
    for (const auto& [key, value] : metadata) {
      append_bytes_field(strings, strings_field, key);
      append_bytes_field(strings, strings_field, value);
    }
    std::string list;
    append_bytes_field(list, list_field, strings);
    std::string name = "metadata";
    while (std::ranges::find(tensors, name, &TensorToSave::name) != tensors.end()) name += '_';
    append_bytes_field(end, node_field,
                       node_start(name, "NoOp") + attribute(metadata_attribute, list));
  }
  // The version of TensorFlow 1.0, since when Const has been what it is.
  std::string versions;
  append_varint_field(versions, producer_field, 21);
  append_bytes_field(end, versions_field, versions);
  return end;
}

}  // namespace
}  // namespace graph_def

Status ProtobufFormat::save(const Saving& saving) {
  const std::span<const TensorToSave> tensors = saving.tensors;
  std::size_t least_size = 0;
  for (const TensorToSave& tensor : tensors) {
    Status checked = check_dialect_has(rules_of(Dialect::tensorflow), tensor.target.dtype);
    if (!graph_def::is_node_name(tensor.name)) {
      checked = fail(ErrorCode::unsupported, 0,
                     "TensorFlow imports only names of letters, digits and . _ - /, and none that "
                     "starts with one of the last three; use .safetensors or .npz");
    }
    if (!checked) return about_tensor(tensor.name, std::move(checked).error());
    least_size = saturating_add(
        least_size, Coding{tensor.target.dtype}.byte_size(tensor.shape.element_count()));
  }
  if (Status fits = check_message_size(least_size); !fits) {
    return extended(std::move(fits).error(), "; use .safetensors");
  }

  return saving.write_file([&](OutputFile& out) -> Status {
    std::size_t position = 0;
    for (const TensorToSave& to_save : tensors) {
      TW_TRY(with_fetched(to_save, [&](const TensorView& tensor) {
        return graph_def::write_const(to_save.name, tensor, to_save.target, position, out.sink());
      }));
    }
    const std::string end = graph_def::graph_end(tensors, saving.metadata);
    TW_TRY(check_message_size(position + end.size()));
    return out.write(bytes_of(end));
  });
}

Metadata read_graph_metadata(const Reader& graph) {
  using namespace graph_def;
  Reader last_node{};
  for_each_value_at(graph, {node_field}, [&](const Reader& node) { last_node = node; });
  const auto strings = texts_at(map_values_at(last_node, {attr_field}, metadata_attribute),
                                {list_field, strings_field});
  Metadata metadata;
  for (std::size_t i = 0; i + 1 < strings.size(); i += 2)
    metadata[std::string(strings[i])] = strings[i + 1];
  return metadata;
}

}  // namespace tensorwire::detail::formats
