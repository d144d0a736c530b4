#include <algorithm>
#include <map>

#include "codec/packed/varint_decoder.h"
#include "formats/onnx/extras.h"
#include "formats/onnx/sparse.h"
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
  // The message has been found sound.
  static_cast<void>(for_each_field(attribute, depth_allowed({}), [&](const Field& field) {
    found = found || field.number == OnnxAttribute::kFloatsFieldNumber ||
            field.number == OnnxAttribute::kIntsFieldNumber ||
            field.number == OnnxAttribute::kStringsFieldNumber;
    return Status();
  }));
  return found;
}

bool holds_constant(std::string_view attribute) {
  if (attribute.ends_with('s')) attribute.remove_suffix(1);
  return attribute == "value_float" || attribute == "value_int" || attribute == "value_string";
}

// A message that is given twice merges, so each is a list of pieces.
using OnnxPieces = std::vector<Reader>;

OnnxPieces values_numbered(const OnnxPieces& message, int number) {
  OnnxPieces values;
  for (const Reader& piece : message) {
    // The message has been found sound.
    static_cast<void>(
        for_each_value(piece, static_cast<std::uint32_t>(number), [&](const Reader& value) {
          values.push_back(value);
          return Status();
        }));
  }
  return values;
}

std::string last_text(const OnnxPieces& message, int number) {
  const OnnxPieces values = values_numbered(message, number);
  return values.empty() ? "" : values.back().to_string();
}

// A classical node is one of `ai.onnx.ml`, such as a tree or a linear model. Its weights are lists
// in its attributes.
enum class NodeKind : std::uint8_t { constant, classical, other };

class OnnxWalk {
 public:
  OnnxWalk(Document& document, std::shared_ptr<OpenMessage> message)
      : document_(document), message_(std::move(message)) {}

  Status model(const OnnxPieces& message, const std::string& path) {
    using Model = onnx::ModelProto;
    TW_TRY(graph(values_numbered(message, Model::kGraphFieldNumber), path_within(path, "graph")));
    TW_TRY(each(message, Model::kFunctionsFieldNumber, path, "functions",
                [&](auto& function, auto& at) {
                  return nodes(function, onnx::FunctionProto::kNodeFieldNumber, at);
                }));
    TW_TRY(each(message, Model::kTrainingInfoFieldNumber, path, "training_info",
                [&](auto& info, auto& at) -> Status {
                  using Info = onnx::TrainingInfoProto;
                  TW_TRY(graph(values_numbered(info, Info::kInitializationFieldNumber),
                               at + ".initialization"));
                  return graph(values_numbered(info, Info::kAlgorithmFieldNumber),
                               at + ".algorithm");
                }));
    return each(message, Model::kMetadataPropsFieldNumber, path, "", [&](auto& entry, auto&) {
      document_.metadata[last_text(entry, 1)] = last_text(entry, 2);
      return Status();
    });
  }

  Status graph(const OnnxPieces& message, const std::string& path) {
    if (message.empty()) return {};
    using Graph = onnx::GraphProto;
    TW_TRY(nodes(message, Graph::kNodeFieldNumber, path));
    return each(message, Graph::kSparseInitializerFieldNumber, path, "sparse_initializer",
                [&](auto& tensor, auto& at) { return sparse(tensor, at, ""); });
  }

  Status sparse(const OnnxPieces& message, const std::string& path, std::string name) {
    if (message.empty()) return {};
    if (places_.empty()) {
      for (std::size_t i = 0; i < message_->offsets.size(); ++i) {
        places_.emplace(document_.path(message_->first + i), message_->first + i);
      }
    }
    SparseParts parts;
    for (const auto& [field, part] :
         {std::pair("values", &parts.values), {"indices", &parts.indices}}) {
      const auto found = places_.find(path_within(path, field));
      if (found == places_.end()) continue;
      document_[found->second].role = WeightRole::component;
      *part = document_[found->second];
      if (name.empty() && part == &parts.values) name = document_.name(found->second);
    }
    std::size_t wire_size = 0;
    for (const Reader& piece : message) {
      wire_size += piece.size();
      TW_TRY(add_dims(piece, parts.shape));
    }
    return add(path.empty() ? root_path : path, name, sparse_item(parts), Encoding::sparse,
               wire_size);
  }

 private:
  template <class Use>
  static Status each(const OnnxPieces& message, int number, const std::string& path,
                     const std::string& field, Use use) {
    std::size_t index = 0;
    for (const Reader& piece : message) {
      TW_TRY(for_each_value(piece, static_cast<std::uint32_t>(number), [&](const Reader& value) {
        const OnnxPieces element{value};
        const std::string at = path_within(path, field + '[' + std::to_string(index++) + ']');
        return use(element, at);
      }));
    }
    return {};
  }

  static Status add_dims(const Reader& message, Shape& shape) {
    return for_each_field(message, depth_allowed({}), [&](const Field& field) {
      std::uint64_t size = 0;
      const bool lists_dims = field.number == onnx::SparseTensorProto::kDimsFieldNumber &&
                              (field.type == WireType::varint || field.type == WireType::bytes);
      for (Reader in = field.value;
           lists_dims && shape.rank() <= max_rank && in.read_varint(size);) {
        shape.push_back(static_cast<std::int64_t>(size));
      }
      return Status();
    });
  }

  Status nodes(const OnnxPieces& message, int number, const std::string& path) {
    using Node = onnx::NodeProto;
    return each(message, number, path, "node", [&](auto& node, auto& node_path) {
      const OnnxPieces outputs = values_numbered(node, Node::kOutputFieldNumber);
      const std::string name = outputs.empty() ? "" : outputs.front().to_string();
      const NodeKind kind =
          last_text(node, Node::kDomainFieldNumber) == "ai.onnx.ml" ? NodeKind::classical
          : last_text(node, Node::kOpTypeFieldNumber) == "Constant" ? NodeKind::constant
                                                                    : NodeKind::other;
      return each(node, Node::kAttributeFieldNumber, node_path, "attribute",
                  [&](auto& held, auto& at) { return attribute(held, at, name, kind); });
    });
  }

  // The search has bounded the depth of the graphs inside.
  Status attribute(const OnnxPieces& message, const std::string& path, const std::string& name,
                   NodeKind kind) {
    const std::string title = last_text(message, OnnxAttribute::kNameFieldNumber);
    if (kind == NodeKind::constant && holds_constant(title) &&
        last_text(message, OnnxAttribute::kRefAttrNameFieldNumber).empty()) {
      return constant(message.front(), path, name);
    }
    if (kind == NodeKind::classical && holds_list(message.front())) {
      return constant(message.front(), path, name + '/' + title);
    }
    TW_TRY(graph(values_numbered(message, OnnxAttribute::kGFieldNumber), path + ".g"));
    TW_TRY(each(message, OnnxAttribute::kGraphsFieldNumber, path, "graphs",
                [&](auto& inner, auto& at) { return graph(inner, at); }));
    TW_TRY(sparse(values_numbered(message, OnnxAttribute::kSparseTensorFieldNumber),
                  path + ".sparse_tensor", name));
    return each(message, OnnxAttribute::kSparseTensorsFieldNumber, path, "sparse_tensors",
                [&](auto& tensor, auto& at) { return sparse(tensor, at, name); });
  }

  Status constant(const Reader& wire, const std::string& path, const std::string& name) {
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
    TW_TRY(allowance_.take_text(path.size() + name.size()));
    item.info.encoding = encoding;
    item.info.wire_size = wire_size;
    item.dialect = Dialect::onnx;
    item.places = message_->places();
    return document_.add(path, name, std::move(item));
  }

  Document& document_;
  std::shared_ptr<OpenMessage> message_;
  Allowance allowance_{message_->options.limits, message_->wire().size()};
  std::map<std::string, std::size_t> places_;  // of the TensorProtos, once one is looked for
};

bool has_field(const google::protobuf::Descriptor& type, int number, std::string_view name) {
  const auto* const field = type.FindFieldByNumber(number);
  return field != nullptr && field->name() == name;
}

}  // namespace

// As tensors are, these types are known by their fields, and not by their package.
Status list_onnx_extras(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const google::protobuf::Descriptor& type = *message->identity.type.descriptor;
  const OnnxPieces whole{Reader(message->wire())};
  OnnxWalk walk(document, message);
  if (has_field(type, 1, "ir_version") && has_field(type, 7, "graph")) {
    TW_TRY(walk.model(whole, message->path_prefix));
  } else if (has_field(type, 1, "node") && has_field(type, 5, "initializer")) {
    TW_TRY(walk.graph(whole, message->path_prefix));
  } else if (has_field(type, 1, "values") && has_field(type, 2, "indices") &&
             has_field(type, 3, "dims")) {
    TW_TRY(walk.sparse(whole, message->path_prefix, ""));
  }
  std::ranges::sort(message->attribute_offsets);
  return {};
}

}  // namespace tensorwire::detail::formats
