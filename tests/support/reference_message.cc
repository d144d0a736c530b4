#include "support/reference_message.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <map>
#include <memory>

#include "support/outcome.h"
#include "support/reference_tensor.h"
#include "support/slices.h"
#include "tensorwire/message.h"

namespace tensorwire::test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// A message taken apart by reflection.
struct Dissection {
  std::map<std::string, std::string> tensors;  // by path: an identity, or empty if opaque
  std::string rest;                            // serialized without the tensors' values
  bool refused = false;
  bool untried = false;
};

std::string entry_path(const std::string& field, const Message& entry) {
  const FieldDescriptor* key = entry.GetDescriptor()->map_key();
  const auto& values = *entry.GetReflection();
  const auto with = [&](const std::string& text) { return field + '[' + text + ']'; };
  switch (key->cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING: return key_path(field, values.GetString(entry, key));
    case FieldDescriptor::CPPTYPE_BOOL: return with(values.GetBool(entry, key) ? "true" : "false");
    case FieldDescriptor::CPPTYPE_INT32: return with(std::to_string(values.GetInt32(entry, key)));
    case FieldDescriptor::CPPTYPE_INT64: return with(std::to_string(values.GetInt64(entry, key)));
    case FieldDescriptor::CPPTYPE_UINT32: return with(std::to_string(values.GetUInt32(entry, key)));
    default: return with(std::to_string(values.GetUInt64(entry, key)));
  }
}

void dissect_into(Message& message, const std::string& path, Dissection& found) {
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);

  if (tensor_dialect(*message.GetDescriptor())) {
    const Reference tensor = read_reference(message);
    found.tensors[path.empty() ? "." : path] = tensor.identity;
    found.refused = found.refused || tensor.verdict == Reference::Verdict::refused;
    found.untried = found.untried || tensor.verdict == Reference::Verdict::too_large_to_try;
    if (tensor.verdict != Reference::Verdict::opaque) {
      for (const FieldDescriptor* field : fields) {
        // A stub's mark is in its raw field, or in ONNX its segment.
        if (holds_values(*field) || field->name() == "segment") {
          reflection.ClearField(&message, field);
        }
      }
      return;
    }
  }

  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    const std::string name = (path.empty() ? "" : path + '.') + std::string(field->name());
    if (!field->is_repeated()) {
      dissect_into(*reflection.MutableMessage(&message, field), name, found);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      Message& item = *reflection.MutableRepeatedMessage(&message, field, i);
      const FieldDescriptor* value = item.GetDescriptor()->map_value();
      if (value == nullptr) {
        dissect_into(item, name + '[' + std::to_string(i) + ']', found);
      } else if (value->message_type() != nullptr) {
        dissect_into(*item.GetReflection()->MutableMessage(&item, value), entry_path(name, item),
                     found);
      }
    }
  }
}

std::string canonical_bytes(const Message& message) {
  std::string bytes;
  google::protobuf::io::StringOutputStream sink(&bytes);
  google::protobuf::io::CodedOutputStream stream(&sink);
  stream.SetSerializationDeterministic(true);
  if (!message.SerializePartialToCodedStream(&stream)) throw std::runtime_error("too large");
  stream.Trim();
  return bytes;
}

std::optional<Dissection> dissect(const std::string& wire, const Message& prototype) {
  const std::unique_ptr<Message> message(prototype.New());
  if (!message->ParseFromString(wire)) return std::nullopt;
  Dissection found;
  dissect_into(*message, "", found);
  found.rest = canonical_bytes(*message);
  return found;
}

std::map<std::string, std::string> listed(const std::vector<TensorRef>& refs) {
  std::map<std::string, std::string> tensors;
  for (const TensorRef& ref : refs) {
    const bool opaque = ref.info.dtype >= DType::variant || ref.info.external;
    tensors[ref.path] += opaque ? "" : outcome(ref.decode());
  }
  return tensors;
}

bool holds_the_plain_ones(const TensorSet& set, const Dissection& expected) {
  std::size_t plain = 0;
  for (const auto& [path, bits] : expected.tensors) {
    if (bits.empty()) continue;
    ++plain;
    if (set.find(path) == nullptr || identity(*set.find(path)) != bits) return false;
  }
  return plain == set.size();
}

}  // namespace

MessageComparison compare_with_protobuf(const std::string& wire, const Message& prototype) {
  const DecodeOptions options{.lenient = true, .limits = {.max_fill_bytes = 32 << 20}};
  const Sliced sliced =
      Sliced::every(wire, wire.size() % 3 == 0 ? wire.size() : 1 + wire.size() % 37);
  const std::unique_ptr<Message> rest(prototype.New());
  const auto refs = find_tensors(sliced.slices(), *prototype.GetDescriptor(), options);
  const auto set = parse(sliced.slices(), *rest, options);
  const auto expected = dissect(wire, prototype);

  if (!expected) return {set ? "protobuf refuses what we parse" : ""};
  if (!set && set.error().code == ErrorCode::malformed) {
    return {"protobuf accepts what gave " + describe(set.error())};
  }
  if (expected->refused) return {set ? "the rules refuse a tensor that we parse" : ""};
  if (expected->untried) return {};
  if (!set) return {"the rules accept what gave " + describe(set.error())};
  if (!refs || listed(*refs) != expected->tensors) return {"find_tensors differs"};
  if (!holds_the_plain_ones(*set, *expected)) return {"parse gives other tensors"};
  const auto stubs = dissect(canonical_bytes(*rest), prototype);
  const bool has_elements = std::ranges::any_of(
      *set, [](const auto& entry) { return entry.tensor.shape().element_count() != 0; });
  if (has_elements && stubs && !stubs->refused && !stubs->untried)
    return {"the rules accept a stub"};
  if (!stubs || stubs->rest != expected->rest) return {"parse gives another rest"};

  const auto encoding = static_cast<Encoding>(wire.size() % 4);
  const auto written = serialize(*rest, *set, {.encoding = encoding, .align = wire.size() % 5 < 2},
                                 ExternalFiles::keep);
  if (!written) return {"serialize gave " + describe(written.error())};
  const auto again = dissect(*written, prototype);
  if (!again) return {"protobuf refuses what we serialize"};
  if (!again->untried && again->tensors != expected->tensors) return {"serialize changes a tensor"};
  if (again->rest != expected->rest) return {"serialize changes the rest"};
  return {"", set->size()};
}

}  // namespace tensorwire::test
