#include <algorithm>
#include <map>

#include "codec/packed/varint_decoder.h"
#include "codec/wire/lookup.h"
#include "formats/onnx/extras.h"
#include "formats/onnx/sparse.h"
#include "message/descriptors.h"
#include "message/path.h"
#include "tensorwire/onnx.pb.h"

// The weights of an ONNX model that are no TensorProto.
namespace tensorwire::detail::formats {
namespace {

namespace onnx = proto::onnx;
using OnnxAttribute = onnx::AttributeProto;

template <class T>
Result<Tensor> tensor_of(std::span<const T> values, const Shape& shape) {
  const auto view = TensorView::of(values, shape);
  TW_TRY(view);
  return to_tensor(*view);
}

// The numbers or the strings of an attribute. Its name says which, if it is a Constant's.
Result<Tensor> constant_in(const Reader& wire) {
  OnnxAttribute attribute;
  if (!attribute.ParsePartialFromArray(wire.buffered().data(), static_cast<int>(wire.size()))) {
    return fail(ErrorCode::malformed, wire.offset(), "protobuf cannot parse the attribute");
  }
  const std::string& name = attribute.name();
  const auto list = [](const auto& values) {
    return tensor_of(std::span(values.data(), static_cast<std::size_t>(values.size())),
                     Shape{values.size()});
  };
  const auto scalar = [](const auto value) { return tensor_of(std::span(&value, 1), Shape{}); };
  if (name == "value_float") return scalar(attribute.f());
  if (name == "value_int") return scalar(attribute.i());
  if (name == "value_string") return Tensor::from_strings({attribute.s()}, {});
  if (name == "value_floats" || attribute.floats_size() != 0) return list(attribute.floats());
  if (name == "value_ints" || attribute.ints_size() != 0) return list(attribute.ints());
  return Tensor::from_strings(attribute.strings(), {attribute.strings_size()});
}

bool holds_list(const Reader& attribute) {
  bool found = false;
  for (const std::uint32_t list :
       FieldNumbers{OnnxAttribute::kFloatsFieldNumber, OnnxAttribute::kIntsFieldNumber,
                    OnnxAttribute::kStringsFieldNumber}) {
    for_each_at(attribute, {&list, 1}, [&](const Field& /*values*/) { found = true; });
  }
  return found;
}

bool holds_constant(std::string_view attribute) {
  if (attribute.ends_with('s')) attribute.remove_suffix(1);
  return attribute == "value_float" || attribute == "value_int" || attribute == "value_string";
}

// A classical node is one of `ai.onnx.ml`, such as a tree or a linear model. Its weights are lists
// in its attributes.
bool is_classical(const Pieces& node) {
  return text_at(node, {onnx::NodeProto::kDomainFieldNumber}) == "ai.onnx.ml";
}

bool may_hold_weights(const Pieces& node) {
  return text_at(node, {onnx::NodeProto::kOpTypeFieldNumber}) == "Constant" || is_classical(node);
}

class OnnxExtras {
 public:
  OnnxExtras(Document& document, std::shared_ptr<OpenMessage> message)
      : document_(document), message_(std::move(message)) {}

  template <class Root>
  Status add_all() {
    static const SoughtType sought[] = {
        {onnx::NodeProto::descriptor(), may_hold_weights},
        {onnx::SparseTensorProto::descriptor(), [](const Pieces&) { return true; }}};
    static const Schema& schema = *new Schema(*Root::descriptor(), sought);  // usable while exiting
    return search_.run(
        *schema.root(), [](const Site& /*no_tensor_is_sought*/) { return Result<bool>(false); },
        [&](const Site& site) {
          const std::string path = path_within(message_->path_prefix, site.path);
          return site.type->sought == sought ? add_attributes(site, path) : add_sparse(site, path);
        });
  }

 private:
  Status add_attributes(const Site& node, const std::string& node_path) {
    const bool classical = is_classical(node.wire.pieces);
    std::optional<std::string> output;
    for_each_value_at(node.wire.pieces, {onnx::NodeProto::kOutputFieldNumber},
                      [&](const Reader& text) {
                        if (!output) output = text_of(text);
                      });
    const std::string name = output.value_or("");
    std::size_t count = 0;
    const auto add_one = [&](const Reader& wire) -> Status {
      const std::string path = node_path + ".attribute[" + std::to_string(count++) + ']';
      const std::string title(text_at(wire, {OnnxAttribute::kNameFieldNumber}));
      if (classical)
        return holds_list(wire) ? add_constant(wire, path, name + '/' + title) : Status();
      const bool is_own = text_at(wire, {OnnxAttribute::kRefAttrNameFieldNumber}).empty();
      return is_own && holds_constant(title) ? add_constant(wire, path, name) : Status();
    };
    for (const Reader& piece : node.wire.pieces)
      TW_TRY(for_each_value(piece, onnx::NodeProto::kAttributeFieldNumber, add_one));
    return {};
  }

  Status add_sparse(const Site& site, const std::string& path) {
    if (places_.empty()) {
      for (std::size_t i = 0; i < message_->offsets.size(); ++i) {
        places_.emplace(document_.path(message_->first + i), message_->first + i);
      }
    }
    // An initializer is named by its values, even in a graph that lies inside a node.
    const std::string_view field = site.path.substr(site.path.rfind('.') + 1);
    std::string name(field.starts_with("sparse_initializer") ? "" : site.name);
    SparseParts parts;
    for (const auto& [title, part] :
         {std::pair("values", &parts.values), {"indices", &parts.indices}}) {
      const auto found = places_.find(path_within(path == root_path ? "" : path, title));
      if (found == places_.end()) continue;
      document_[found->second].role = WeightRole::component;
      *part = document_[found->second];
      if (name.empty() && part == &parts.values) name = document_.name(found->second);
    }
    std::size_t wire_size = 0;
    for (const Reader& piece : site.wire.pieces) wire_size += piece.size();
    for_each_varint_at(site.wire.pieces, {onnx::SparseTensorProto::kDimsFieldNumber},
                       [&](std::uint64_t size) {
                         // One dimension too many is enough for the check to refuse the shape.
                         if (parts.shape.rank() <= max_rank)
                           parts.shape.push_back(static_cast<std::int64_t>(size));
                       });
    return add(path, name, sparse_item(parts), Encoding::sparse, wire_size);
  }

  Status add_constant(const Reader& wire, const std::string& path, const std::string& name) {
    message_->attribute_offsets.push_back(wire.offset());
    const auto tensor = constant_in(wire);
    if (!tensor)
      return add(path, name, Item::bad(tensor.error()), Encoding::attribute, wire.size());
    const std::size_t size = tensor->bytes().size();
    const auto make = [wire, owner = message_](bool /*verify*/) { return constant_in(wire); };
    Item item = Item::raw(tensor->dtype(), tensor->shape(), size,
                          {std::make_shared<MadeTensor>(tensor->dtype(), tensor->shape(),
                                                        MadeTensor::Size{size}, make)});
    return add(path, name, std::move(item), Encoding::attribute, wire.size());
  }

  Status add(std::string_view path, const std::string& name, Item item, Encoding encoding,
             std::size_t wire_size) {
    TW_TRY(search_.allowance().take_text(path.size() + name.size()));
    item.info.encoding = encoding;
    item.info.wire_size = wire_size;
    item.dialect = Dialect::onnx;
    item.places = message_->places();
    return document_.add(path, name, std::move(item));
  }

  Document& document_;
  std::shared_ptr<OpenMessage> message_;
  Search search_{Reader(message_->wire()), message_->options.limits};
  std::map<std::string, std::size_t> places_;  // of the TensorProtos, once one is looked for
};

}  // namespace

// As tensors are, these types are known by their fields, and not by their package.
Status list_onnx_extras(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const google::protobuf::Descriptor& type = *message->identity.type.descriptor;
  if (has_named_field(&type, 1, "ir_version") && has_named_field(&type, 7, "graph")) {
    TW_TRY(OnnxExtras(document, message).add_all<onnx::ModelProto>());
    const auto add_entry = [&](const Reader& entry) {
      document.metadata[std::string(text_at(entry, {map_key_field}))] =
          text_at(entry, {map_value_field});
    };
    for_each_value_at(Reader(message->wire()), {onnx::ModelProto::kMetadataPropsFieldNumber},
                      add_entry);
  } else if (has_named_field(&type, 1, "node") && has_named_field(&type, 5, "initializer")) {
    TW_TRY(OnnxExtras(document, message).add_all<onnx::GraphProto>());
  } else if (has_named_field(&type, 1, "values") && has_named_field(&type, 2, "indices") &&
             has_named_field(&type, 3, "dims")) {
    TW_TRY(OnnxExtras(document, message).add_all<onnx::SparseTensorProto>());
  }
  std::ranges::sort(message->attribute_offsets);
  return {};
}

}  // namespace tensorwire::detail::formats
