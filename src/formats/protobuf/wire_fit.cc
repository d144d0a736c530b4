#include "formats/protobuf/wire_fit.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <set>
#include <unordered_set>
#include <utility>

#include "codec/tensor_proto/decode/plan.h"
#include "core/text.h"
#include "formats/protobuf/text_encoding.h"

namespace tensorwire::detail::formats {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;

bool takes_wire_type(const FieldDescriptor& field, WireFormatLite::WireType type) {
  const auto declared = static_cast<WireFormatLite::FieldType>(field.type());
  return type == WireFormatLite::WireTypeForFieldType(declared) ||
         (field.is_packable() && type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
}

class FitWalk {
 public:
  FitWalk(std::string_view wire, FitWanted wanted) : wire_(wire), wanted_(wanted) {}

  WireFit measure(const MessageType& type) {
    walk(wire_, *type.descriptor, 0);
    fit_.fields = fields_.size();
    fit_.oddities = oddities_.size();
    fit_.marked = type.known == nullptr
                      ? !fields_.empty()
                      : std::ranges::any_of(type.known->marks, [&](std::string_view path) {
                          return saw(type.descriptor, path);
                        });
    return fit_;
  }

 private:
  // Returns whether to go on.
  bool walk(std::string_view message, const Descriptor& type, int depth) {
    if (depth > Limits().max_depth) return damaged(message, "messages nest too deeply in", type);
    google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(message.data()),
                                              static_cast<int>(message.size()));
    const auto rest = [&] {
      return message.substr(static_cast<std::size_t>(in.CurrentPosition()));
    };
    std::bitset<64> given;

    for (std::string_view start = message; !start.empty(); start = rest()) {
      const std::uint32_t tag = in.ReadTag();
      const int number = WireFormatLite::GetTagFieldNumber(tag);
      const WireFormatLite::WireType wire_type = WireFormatLite::GetTagWireType(tag);
      const bool has_length = wire_type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
      std::uint64_t length = 0;
      if (number == 0 ||
          !(has_length ? in.ReadVarint64(&length) : WireFormatLite::SkipField(&in, tag))) {
        return damaged(start, "a field is malformed in", type);
      }
      const std::string_view value = rest().substr(0, length);
      if (!in.Skip(static_cast<int>(value.size()))) return false;

      const FieldDescriptor* field = type.FindFieldByNumber(number);
      if (field != nullptr && !takes_wire_type(*field, wire_type)) field = nullptr;
      if (field != nullptr) fields_.insert(field);
      if (field == nullptr || is_odd(*field, value, given)) oddities_.emplace(&type, number);
      // A wrong type should not cost a pass over millions of fields.
      credit_ += field != nullptr ? 1 : -1;
      if (credit_ < 0 || (wanted_ == FitWanted::perfect && !oddities_.empty())) return false;

      // What is left of a cut field still tells the type.
      const bool nests = field != nullptr && field->type() == FieldDescriptor::TYPE_MESSAGE;
      const bool goes_on = !nests || walk(value, *field->message_type(), depth + 1);
      if (value.size() < length) {
        fit_.truncated = depth == 0;
        const std::string missing = std::to_string(length - value.size());
        return damaged(start, missing + " bytes are missing from a field of", type);
      }
      if (!goes_on) return false;
    }
    return true;
  }

  static bool is_odd(const FieldDescriptor& field, std::string_view value, std::bitset<64>& given) {
    constexpr std::size_t enough_to_tell = 256;
    const auto index = static_cast<std::size_t>(field.index());
    if (!field.is_repeated() && index < given.size()) {
      // Padding repeats an integer on purpose.
      if (given[index] && field.type() != FieldDescriptor::TYPE_INT32) return true;
      given.set(index);
    }
    return field.type() == FieldDescriptor::TYPE_STRING &&
           has_control_characters(value.substr(0, enough_to_tell));
  }

  bool damaged(std::string_view at, const std::string& what, const Descriptor& type) {
    fit_.damage = what + ' ' + printable(type.name());
    fit_.damage_offset = static_cast<std::size_t>(at.data() - wire_.data());
    return false;
  }

  bool saw(const Descriptor* type, std::string_view path) const {
    if (type == nullptr) return false;
    if (const std::size_t space = path.find(' '); space != std::string_view::npos) {
      return saw(type, path.substr(0, space)) && saw(type, path.substr(space + 1));
    }
    const std::size_t dot = path.find('.');
    const FieldDescriptor* const field = type->FindFieldByName(std::string(path.substr(0, dot)));
    return fields_.contains(field) &&
           (dot == std::string_view::npos || saw(field->message_type(), path.substr(dot + 1)));
  }

  std::string_view wire_;
  FitWanted wanted_;
  WireFit fit_;
  std::unordered_set<const FieldDescriptor*> fields_;
  std::set<std::pair<const Descriptor*, int>> oddities_;
  std::int64_t credit_ = 10'000;
};

// The decoder's checks, which take no memory. Read as a tensor, an ONNX model's whole graph is one
// field of varints, so those are gone through only in a small message.
bool is_valid_tensor(std::string_view wire, Dialect dialect) {
  constexpr std::size_t small = 16 << 10;
  const DecodeOptions options;
  const Reader message(bytes_of(wire));
  Plan plan({{&message, 1}, &rules_of(dialect), depth_allowed(options.limits)}, options);
  plan.checks_unread_varints = wire.size() <= small;
  const Status planned = make_plan(plan);
  return planned || planned.error().code == ErrorCode::unsupported;
}

}  // namespace

WireFit measure_fit(std::string_view wire, const MessageType& type, FitWanted wanted) {
  WireFit fit = FitWalk(wire, wanted).measure(type);
  if (fit.marked && type.known != nullptr && type.known->dialect) {
    fit.valid_tensor = is_valid_tensor(wire, *type.known->dialect);
    fit.invalid_tensor = !fit.valid_tensor;
  }
  return fit;
}

}  // namespace tensorwire::detail::formats
