#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/json_util.h>

#include <climits>
#include <memory>
#include <set>

#include "arrays.h"
#include "keywords.h"
#include "tensorwire/message.h"
#include "tensorwire/tensor.pb.h"
#include "tensorwire/text.h"

// All that touches protobuf. Messages and schemas cross into Python as bytes alone, so it does not
// matter which protobuf package the program has, if any.
namespace tensorwire::python {
namespace {

namespace protobuf = google::protobuf;

// The shipped schemas have packages of their own, so that they never clash with upstream's.
const protobuf::Descriptor* shipped_type(std::string name) {
  constexpr std::pair<std::string_view, std::string_view> packages[] = {
      {"tensorflow.", "tensorwire.proto."},
      {"onnx.", "tensorwire.proto.onnx."},
      {"inference.", "tensorwire.proto.inference."},
      {"hydrosphere.tensorflow.", "tensorwire.proto.hydrosphere."}};
  for (const auto& [upstream, shipped] : packages) {
    if (name.starts_with(upstream)) name.replace(0, upstream.size(), shipped);
  }
  return proto::TensorProto::descriptor()->file()->pool()->FindMessageTypeByName(name);
}

bool parse_from(Bytes wire, auto& message) {
  return wire.size() <= INT_MAX &&
         message.ParseFromArray(wire.data(), static_cast<int>(wire.size()));
}

[[noreturn]] void refuse_bytes(const std::string& expected) {
  throw Exception({ErrorCode::malformed, 0, "the bytes are not " + expected});
}

// A message type: one of the user's descriptor set if there is one that has it, else a shipped one.
class MessageType {
 public:
  MessageType(nb::handle full_name, nb::handle descriptor_set) {
    std::string name = text_from(full_name);
    if (name.starts_with('.')) name.erase(0, 1);
    if (!descriptor_set.is_none()) {
      add_files(HeldBytes(descriptor_set).bytes());
      type_ = pool_.FindMessageTypeByName(name);
    }
    if (type_ == nullptr) type_ = shipped_type(name);
    if (type_ != nullptr) return;
    throw Exception({.code = ErrorCode::not_found,
                     .offset = 0,
                     .message = "there is no message " + in_quotes(name) +
                                "; give a full name such as tensorflow.GraphDef, the class of your "
                                "own message, or a `descriptor_set` with all its imports",
                     .option = Option::type});
  }

  const protobuf::Descriptor& descriptor() const { return *type_; }

  // These two are for small messages that hold no tensor, such as a server's metadata.
  nb::object to_json(nb::handle wire) const {
    const auto message = new_message();
    protobuf::util::JsonPrintOptions options;
    options.preserve_proto_field_names = true;
    options.always_print_enums_as_ints = true;
    std::string json;
    if (!parse_from(HeldBytes(wire).bytes(), *message) ||
        !protobuf::util::MessageToJsonString(*message, &json, options).ok()) {
      refuse_bytes("a " + std::string(type_->name()));
    }
    return to_str(json);
  }

  nb::bytes from_json(nb::handle json) const {
    const auto message = new_message();
    const auto status = protobuf::util::JsonStringToMessage(text_from(json), message.get());
    if (!status.ok()) raise(PyExc_ValueError, std::string(status.message()));
    const std::string wire = message->SerializeAsString();
    return nb::bytes(wire.data(), wire.size());
  }

 private:
  void add_files(Bytes descriptor_set) {
    protobuf::FileDescriptorSet set;
    if (!parse_from(descriptor_set, set)) refuse_bytes("a descriptor set");
    std::set<std::string> added;  // Sets that were joined repeat their common imports.
    for (auto& file : *set.mutable_file()) {
      // Editions are unknown to protobuf before 26. Read as proto2, they have the same fields.
      if (GOOGLE_PROTOBUF_VERSION < 5026000 && file.syntax() == "editions") file.clear_syntax();
      if (added.insert(file.name()).second && !files_.Add(file)) refuse_bytes("a descriptor set");
    }
  }

  std::unique_ptr<protobuf::Message> new_message() const {
    const auto* prototype = protobuf::MessageFactory::generated_factory()->GetPrototype(type_);
    if (prototype == nullptr) raise(PyExc_TypeError, "expected a shipped message type");
    return std::unique_ptr<protobuf::Message>(prototype->New());
  }

  protobuf::SimpleDescriptorDatabase files_;
  protobuf::DescriptorPool pool_{&files_};
  const protobuf::Descriptor* type_ = nullptr;
};

// What the tensors that were found in one message point into.
struct Searched {
  Searched(nb::handle wire_object, nb::handle type_object)
      : wire(wire_object), type(nb::borrow(type_object)) {}

  HeldBytes wire;
  nb::object type;
  DecodeOptions options;
};

struct FoundTensor {
  nb::object decode(nb::handle out, const nb::dict& keywords) const {
    DecodeOptions options = searched->options;
    Keywords(keywords).read(options).finish();
    const auto read = [&] { return ref.decode(options); };
    if (out.is_none()) return to_array(without_gil_if_large(ref.info.decoded_size, read).value());
    const auto read_into = [&](const StridedBuffer& to) { return ref.decode_into(to, options); };
    fill_array(out, searched->wire.bytes(), read_into, read);
    return nb::borrow(out);
  }

  std::shared_ptr<const Searched> searched;
  TensorRef ref;
};

nb::list find_in(nb::handle wire, nb::handle type, const nb::dict& keywords) {
  const auto searched = std::make_shared<Searched>(wire, type);
  searched->options = options_from<DecodeOptions>(keywords);
  const protobuf::Descriptor& descriptor = nb::cast<const MessageType&>(type).descriptor();
  const Bytes bytes = searched->wire.bytes();
  std::vector<TensorRef> refs = without_gil_if_large(bytes.size(), [&] {
    auto found = find_tensors(bytes, descriptor, searched->options).value();
    check_limits(found, searched->options.limits).value();
    return found;
  });
  nb::list tensors;
  for (TensorRef& ref : refs) tensors.append(FoundTensor{searched, std::move(ref)});
  return tensors;
}

// The values of a field of messages or strings, in a message whose schema is not shipped.
nb::list field_values(nb::handle wire, int number) {
  protobuf::UnknownFieldSet fields;
  if (!parse_from(HeldBytes(wire).bytes(), fields)) refuse_bytes("a protobuf message");
  nb::list values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.append(nb::bytes(field.length_delimited().data(), field.length_delimited().size()));
    }
  }
  return values;
}

}  // namespace

void bind_messages(nb::module_& module) {
  using nb::arg;
  nb::class_<MessageType>(module, "MessageType")
      .def(nb::init<nb::handle, nb::handle>(), arg(), arg().none())
      .def("to_json", &MessageType::to_json)
      .def("from_json", &MessageType::from_json);
  nb::class_<FoundTensor>(module, "FoundTensor")
      .def_prop_ro("path", [](const FoundTensor& found) { return to_str(found.ref.path); })
      .def_prop_ro("name", [](const FoundTensor& found) { return to_str(found.ref.name); })
      .def_prop_ro("info", [](const FoundTensor& found) { return to_tuple(found.ref.info); })
      .def("decode", &FoundTensor::decode, arg().none(), arg());
  module.def("find_tensors", find_in, arg().none(), arg(), arg());
  module.def("field_values", field_values);
}

}  // namespace tensorwire::python
