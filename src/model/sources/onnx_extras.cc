#include <algorithm>
#include <map>

#include "codec/packed/varint_decoder.h"
#include "message/path.h"
#include "model/sources/sources.h"
#include "model/sources/sparse.h"
#include "tensorwire/onnx.pb.h"

// The weights of an ONNX model that are no TensorProto.
namespace tensorwire::detail::model {
namespace {

namespace onnx = proto::onnx;
using OnnxAttribute = onnx::AttributeProto;

template <class T>
Result<Tensor> tensor_of(std::span<const T> values, const Shape& shape) {
  const auto view = TensorView::of(values, shape);
  TW_TRY(view);
  return to_tensor(*view);
}

// The value of an attribute whose name passes holds_constant.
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
  if (name == "value_floats") return list(attribute.floats());
  if (name == "value_ints") return list(attribute.ints());
  return Tensor::from_strings(attribute.strings(), {attribute.strings_size()});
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

class OnnxWalk {
 public:
  OnnxWalk(Document& document, std::size_t first, const MessageInput& input,
           std::shared_ptr<const void> owner)
      : document_(document),
        first_(first),
        end_(document.size()),
        owner_(std::move(owner)),
        origin_(input.origin(Dialect::onnx)) {}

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
      for (std::size_t i = first_; i < end_; ++i) places_.emplace(document_.path(i), i);
    }
    SparseParts parts;
    for (const auto& [field, index] :
         {std::pair("values", &parts.values), {"indices", &parts.indices}}) {
      const auto found = places_.find(path_within(path, field));
      if (found == places_.end()) continue;
      *index = found->second;
      document_.set_part(found->second, Part::component);
    }
    if (name.empty() && parts.values) name = document_.name(*parts.values);
    WeightEntry entry{path.empty() ? std::string(root_path) : path, std::move(name), {}};
    for (const Reader& piece : message) {
      entry.info.wire_size += piece.size();
      TW_TRY(add_dims(piece, parts.shape));
    }
    auto values = sparse_values(document_, parts, entry.info);
    return document_.add(std::move(entry), std::move(values), origin_);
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
      const bool is_constant = last_text(node, Node::kOpTypeFieldNumber) == "Constant";
      return each(node, Node::kAttributeFieldNumber, node_path, "attribute",
                  [&](auto& held, auto& at) { return attribute(held, at, name, is_constant); });
    });
  }

  // The search has bounded the depth of the graphs inside.
  Status attribute(const OnnxPieces& message, const std::string& path, const std::string& name,
                   bool of_constant) {
    if (of_constant && holds_constant(last_text(message, OnnxAttribute::kNameFieldNumber)) &&
        last_text(message, OnnxAttribute::kRefAttrNameFieldNumber).empty()) {
      return constant(message.front(), path, name);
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
    const auto tensor = constant_in(wire);
    if (!tensor) return document_.add({path, name, {}}, tensor.error(), origin_);
    WeightEntry entry{
        path, name,
        raw_info(tensor->dtype(), tensor->shape(), tensor->bytes().size(), document_.options())};
    entry.info.encoding = Encoding::attribute;
    entry.info.wire_size = wire.size();
    auto values =
        std::make_unique<MadeValues>(MadeValues::Size{tensor->shape(), tensor->bytes().size()},
                                     [wire, owner = owner_](DType) { return constant_in(wire); });
    return document_.add(std::move(entry), ValuesPointer(std::move(values)), origin_);
  }

  Document& document_;
  std::size_t first_;
  std::size_t end_;
  std::shared_ptr<const void> owner_;
  Document::Origin origin_;
  std::map<std::string, std::size_t> places_;  // of the TensorProtos, once one is looked for
};

bool has_field(const google::protobuf::Descriptor& type, int number, std::string_view name) {
  const auto* const field = type.FindFieldByNumber(number);
  return field != nullptr && field->name() == name;
}

}  // namespace

// As tensors are, these types are known by their fields, and not by their package.
Status add_onnx_extras(Document& document, std::size_t first, const MessageInput& input,
                       const std::shared_ptr<const void>& owner) {
  const google::protobuf::Descriptor& type = *input.identity.type.descriptor;
  const OnnxPieces message{Reader(input.image.bytes())};
  OnnxWalk walk(document, first, input, owner);
  if (has_field(type, 1, "ir_version") && has_field(type, 7, "graph")) {
    return walk.model(message, input.path_prefix);
  }
  if (has_field(type, 1, "node") && has_field(type, 5, "initializer")) {
    return walk.graph(message, input.path_prefix);
  }
  if (has_field(type, 1, "values") && has_field(type, 2, "indices") && has_field(type, 3, "dims")) {
    return walk.sparse(message, input.path_prefix, "");
  }
  return {};
}

}  // namespace tensorwire::detail::model
