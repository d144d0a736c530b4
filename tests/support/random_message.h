#pragma once

#include <random>
#include <string>
#include <vector>

#include "support/random_tensor.h"
#include "support/reference_tensor.h"
#include "support/wire.h"

namespace tensorwire::test {

/// Makes wire bytes of any type as no serializer would: fields in any order and more than once,
/// keys repeated, missing or after their values, tensors in pieces, and unknown fields among them.
class RandomMessages {
 public:
  explicit RandomMessages(std::uint64_t seed) : random_(seed) {}

  std::string next(const google::protobuf::Descriptor& type, int depth = 5) {
    if (const auto dialect = tensor_dialect(type)) return tensor(type, *dialect, depth);
    std::string wire;
    for (auto count = random_() % (depth > 0 ? 7 : 1); count > 0; --count) {
      // Of a few fields, one that holds messages is preferred, since those lead somewhere.
      const FieldDescriptor* field = nullptr;
      for (int tries = 0; tries < 3 && type.field_count() > 0; ++tries) {
        field = type.field(static_cast<int>(random_() % static_cast<unsigned>(type.field_count())));
        if (field->message_type() != nullptr) break;
      }
      wire += field == nullptr || random_() % 12 == 0 ? number_field(777, 7) : one(*field, depth);
    }
    return wire;
  }

 private:
  using FieldDescriptor = google::protobuf::FieldDescriptor;

  std::string one(const FieldDescriptor& field, int depth) {
    const auto number = static_cast<std::uint32_t>(field.number());
    const auto small = static_cast<std::int64_t>(random_() % 4) - 1;
    switch (field.type()) {
      case FieldDescriptor::TYPE_GROUP:
        return tag(number, 3) + next(*field.message_type(), depth - 1) + tag(number, 4);
      case FieldDescriptor::TYPE_MESSAGE: {
        const std::string inner = field.is_map() ? entry(*field.message_type(), depth)
                                                 : next(*field.message_type(), depth - 1);
        const bool split = !field.is_repeated() && random_() % 4 == 0;
        return bytes_field(number, inner) +
               (split ? bytes_field(number, number_field(778, 1)) : "");
      }
      case FieldDescriptor::TYPE_STRING:
      case FieldDescriptor::TYPE_BYTES: {
        static const std::vector<std::string> texts = {"", "a", "b\"\\\n\1", "\xc3\xa9].["};
        return bytes_field(number, texts[random_() % texts.size()]);
      }
      case FieldDescriptor::TYPE_FLOAT:
      case FieldDescriptor::TYPE_FIXED32: return tag(number, 5) + raw<float>({1.5F});
      case FieldDescriptor::TYPE_DOUBLE:
      case FieldDescriptor::TYPE_FIXED64: return tag(number, 1) + raw<std::int64_t>({small});
      default: return number_field(number, small);
    }
  }

  std::string entry(const google::protobuf::Descriptor& type, int depth) {
    const std::string key = random_() % 8 == 0 ? "" : one(*type.map_key(), depth);
    const std::string value = one(*type.map_value(), depth);
    return random_() % 4 == 0 ? value + key : key + value;
  }

  std::string tensor(const google::protobuf::Descriptor& type, Dialect dialect, int depth) {
    if (dialect != Dialect::onnx && depth > 0 && random_() % 8 == 0) {
      const bool is_map = dialect == Dialect::hydrosphere;
      return tf_header(is_map ? 27 : 21, {}) +
             one(*type.FindFieldByNumber(is_map ? 27 : 15), depth);
    }
    // Raw scalars are the tensors most likely to be valid still when two are merged.
    const std::vector<DType> dtypes = dtypes_of(dialect);
    const DType dtype = dtypes[random_() % dtypes.size()];
    const bool scalar = random_() % 2 == 0;
    const Tensor values = random_tensor(dtype, scalar ? Shape{} : Shape{random_() % 50}, random_);
    const Encoding encoding = scalar ? Encoding::raw : static_cast<Encoding>(random_() % 4);
    const std::string name(random_() % 3, 'w');
    std::string wire = encode(values, {dialect, encoding, {}, random_() % 8 == 0, name}).value();
    if (random_() % 4 == 0) wire += bytes_field(99, "extra");
    if (dialect != Dialect::onnx && random_() % 4 == 0) {
      wire += number_field(3, 5) +
              bytes_field(2, bytes_field(2, number_field(1, 1) + bytes_field(2, "dim")));
    }
    return wire;
  }

  std::mt19937_64 random_;
};

}  // namespace tensorwire::test
