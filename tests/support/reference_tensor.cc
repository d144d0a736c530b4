#include "support/reference_tensor.h"

#include <google/protobuf/reflection.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "support/outcome.h"
#include "support/random_tensor.h"
#include "support/wire.h"

namespace tensorwire::test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Verdict = Reference::Verdict;

struct Spelling {
  const char* tf_type;
  const char* tf_field;
  const char* onnx_type;
  const char* onnx_field;
};

const std::map<DType, Spelling>& spellings() {
  using enum DType;
  static const std::map<DType, Spelling> table = {
      {float32, {"DT_FLOAT", "float_val", "FLOAT", "float_data"}},
      {float64, {"DT_DOUBLE", "double_val", "DOUBLE", "double_data"}},
      {float16, {"DT_HALF", "half_val", "FLOAT16", "int32_data"}},
      {bfloat16, {"DT_BFLOAT16", "half_val", "BFLOAT16", "int32_data"}},
      {int8, {"DT_INT8", "int_val", "INT8", "int32_data"}},
      {int16, {"DT_INT16", "int_val", "INT16", "int32_data"}},
      {int32, {"DT_INT32", "int_val", "INT32", "int32_data"}},
      {int64, {"DT_INT64", "int64_val", "INT64", "int64_data"}},
      {uint8, {"DT_UINT8", "int_val", "UINT8", "int32_data"}},
      {uint16, {"DT_UINT16", "int_val", "UINT16", "int32_data"}},
      {uint32, {"DT_UINT32", "uint32_val", "UINT32", "uint64_data"}},
      {uint64, {"DT_UINT64", "uint64_val", "UINT64", "uint64_data"}},
      {boolean, {"DT_BOOL", "bool_val", "BOOL", "int32_data"}},
      {string, {"DT_STRING", "string_val", "STRING", "string_data"}},
      {complex64, {"DT_COMPLEX64", "scomplex_val", "COMPLEX64", "float_data"}},
      {complex128, {"DT_COMPLEX128", "dcomplex_val", "COMPLEX128", "double_data"}},
      {qint8, {"DT_QINT8", "int_val", "", ""}},
      {quint8, {"DT_QUINT8", "int_val", "", ""}},
      {qint16, {"DT_QINT16", "int_val", "", ""}},
      {quint16, {"DT_QUINT16", "int_val", "", ""}},
      {qint32, {"DT_QINT32", "int_val", "", ""}},
      {float8_e5m2, {"DT_FLOAT8_E5M2", "float8_val", "FLOAT8E5M2", "int32_data"}},
      {float8_e4m3fn, {"DT_FLOAT8_E4M3FN", "float8_val", "FLOAT8E4M3FN", "int32_data"}},
      {float8_e4m3fnuz, {"DT_FLOAT8_E4M3FNUZ", "float8_val", "FLOAT8E4M3FNUZ", "int32_data"}},
      {float8_e4m3b11fnuz, {"DT_FLOAT8_E4M3B11FNUZ", "float8_val", "", ""}},
      {float8_e5m2fnuz, {"DT_FLOAT8_E5M2FNUZ", "float8_val", "FLOAT8E5M2FNUZ", "int32_data"}},
      {float8_e8m0fnu, {"", "", "FLOAT8E8M0", "int32_data"}},
      {float4_e2m1fn, {"DT_FLOAT4_E2M1FN", "float8_val", "FLOAT4E2M1", "int32_data"}},
      {int4, {"DT_INT4", "int_val", "INT4", "int32_data"}},
      {uint4, {"DT_UINT4", "int_val", "UINT4", "int32_data"}},
      {int2, {"DT_INT2", "int_val", "INT2", "int32_data"}},
      {uint2, {"DT_UINT2", "int_val", "UINT2", "int32_data"}},
      {variant, {"DT_VARIANT", "", "", ""}},
      {resource, {"DT_RESOURCE", "", "", ""}},
      {map, {"DT_MAP", "", "", ""}}};
  return table;
}

const FieldDescriptor* field_named(const Message& message, const std::string& name) {
  return message.GetDescriptor()->FindFieldByName(name);
}

bool is_onnx(const Message& tensor) { return field_named(tensor, "raw_data") != nullptr; }

const FieldDescriptor* raw_field(const Message& tensor) {
  return field_named(tensor, is_onnx(tensor) ? "raw_data" : "tensor_content");
}

const FieldDescriptor* typed_field(const Message& tensor, DType dtype) {
  const Spelling& spelling = spellings().at(dtype);
  return field_named(tensor, is_onnx(tensor) ? spelling.onnx_field : spelling.tf_field);
}

int type_number(const Message& tensor, DType dtype) {
  const Spelling& spelling = spellings().at(dtype);
  const auto* value =
      is_onnx(tensor)
          ? tensor.GetDescriptor()->FindEnumValueByName(spelling.onnx_type)
          : field_named(tensor, "dtype")->enum_type()->FindValueByName(spelling.tf_type);
  return value == nullptr ? 0 : value->number();
}

std::optional<DType> dtype_in(const Message& tensor) {
  const auto* reflection = tensor.GetReflection();
  const int number = is_onnx(tensor)
                         ? reflection->GetInt32(tensor, field_named(tensor, "data_type"))
                         : reflection->GetEnumValue(tensor, field_named(tensor, "dtype"));
  for (const auto& entry : spellings()) {
    if (number != 0 && type_number(tensor, entry.first) == number) return entry.first;
  }
  return std::nullopt;
}

Shape shape_in(const Message& tensor) {
  const auto* reflection = tensor.GetReflection();
  if (is_onnx(tensor)) {
    Shape shape;
    const FieldDescriptor* dims = field_named(tensor, "dims");
    for (const auto size : reflection->GetRepeatedFieldRef<std::int64_t>(tensor, dims)) {
      shape.push_back(size);
    }
    return shape;
  }
  const Message& message = reflection->GetMessage(tensor, field_named(tensor, "tensor_shape"));
  const FieldDescriptor* dims = field_named(message, "dim");
  Shape shape;
  for (int i = 0; i < message.GetReflection()->FieldSize(message, dims); ++i) {
    const Message& dim = message.GetReflection()->GetRepeatedMessage(message, dims, i);
    shape.push_back(dim.GetReflection()->GetInt64(dim, field_named(dim, "size")));
  }
  return shape;
}

// The little-endian bytes of each value of a typed field.
std::vector<std::string> values_in(const Message& tensor, const FieldDescriptor* field) {
  const auto* reflection = tensor.GetReflection();
  std::vector<std::string> values;
  if (!field->is_repeated()) {
    for (const char byte : reflection->GetString(tensor, field)) values.emplace_back(1, byte);
    return values;
  }
  const auto add = [&](auto value) {
    values.emplace_back(reinterpret_cast<const char*>(&value), sizeof(value));
  };
  for (int i = 0; i < reflection->FieldSize(tensor, field); ++i) {
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_FLOAT:
        add(reflection->GetRepeatedFloat(tensor, field, i));
        break;
      case FieldDescriptor::CPPTYPE_DOUBLE:
        add(reflection->GetRepeatedDouble(tensor, field, i));
        break;
      case FieldDescriptor::CPPTYPE_INT32:
        add(reflection->GetRepeatedInt32(tensor, field, i));
        break;
      case FieldDescriptor::CPPTYPE_INT64:
        add(reflection->GetRepeatedInt64(tensor, field, i));
        break;
      case FieldDescriptor::CPPTYPE_UINT32:
        add(reflection->GetRepeatedUInt32(tensor, field, i));
        break;
      case FieldDescriptor::CPPTYPE_UINT64:
        add(reflection->GetRepeatedUInt64(tensor, field, i));
        break;
      case FieldDescriptor::CPPTYPE_BOOL: add(reflection->GetRepeatedBool(tensor, field, i)); break;
      default: values.push_back(reflection->GetRepeatedString(tensor, field, i));
    }
  }
  return values;
}

bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }

std::size_t elements_per_byte(const Message& tensor, DType dtype) {
  return is_onnx(tensor) && narrow_bits(dtype) > 1
             ? static_cast<std::size_t>(8 / narrow_bits(dtype))
             : 1;
}

using Units = std::vector<std::string>;

std::optional<Units> split_strings(std::string_view content, std::size_t count) {
  std::vector<std::uint32_t> sizes;
  while (sizes.size() < count) {
    std::uint32_t size = 0;
    for (int i = 0;; ++i) {
      if (i == 5 || content.empty()) return std::nullopt;
      const auto byte = static_cast<std::uint8_t>(content.front());
      content.remove_prefix(1);
      size |= (byte & 0x7fU) << 7 * i;
      if (byte < 0x80) break;
    }
    sizes.push_back(size);
  }
  Units strings;
  for (const std::uint32_t size : sizes) {
    if (size > content.size()) return std::nullopt;
    strings.emplace_back(content.substr(0, size));
    content.remove_prefix(size);
  }
  return content.empty() ? std::optional(strings) : std::nullopt;
}

std::optional<Units> raw_units(const Message& tensor, DType dtype, std::size_t count) {
  const std::string content = tensor.GetReflection()->GetString(tensor, raw_field(tensor));
  if (dtype == DType::string) {
    return is_onnx(tensor) && count != 0 ? std::nullopt : split_strings(content, count);
  }
  const std::size_t size = element_size(dtype);
  if (content.size() != count * size) return std::nullopt;
  Units units;
  for (std::size_t i = 0; i < count; ++i) units.push_back(content.substr(i * size, size));
  const bool bad_bool = dtype == DType::boolean && !is_onnx(tensor) &&
                        content.find_first_not_of(std::string_view("\0\1", 2)) != std::string::npos;
  return bad_bool ? std::nullopt : std::optional(units);
}

std::optional<Units> typed_units(const Message& tensor, DType dtype, std::size_t count,
                                 bool& drops_values) {
  const Units values = values_in(tensor, typed_field(tensor, dtype));
  const std::size_t parts = is_complex(dtype) ? 2 : 1;
  if (is_onnx(tensor) && values.size() != count * parts) return std::nullopt;
  const auto fits = [&](const std::string& value) {
    const char element = narrow_element(dtype, static_cast<std::uint8_t>(value[0]));
    return value.starts_with(raw<std::int32_t>({static_cast<std::int8_t>(element)}));
  };
  if (!is_onnx(tensor) && narrow_bits(dtype) == 2 && !std::ranges::all_of(values, fits))
    return std::nullopt;
  const auto is_too_wide = [&](const std::string& value) {
    const std::size_t size = element_size(dtype);
    if (dtype == DType::boolean || dtype == DType::string || value.size() == 1) return false;
    const bool is_narrow = narrow_bits(dtype) != 0 && !is_onnx(tensor);
    if (size >= value.size()) return false;
    const std::int64_t range = std::int64_t{1}
                               << (is_narrow ? narrow_bits(dtype) : static_cast<int>(8 * size));
    std::int64_t number = 0;
    std::memcpy(&number, value.data(), value.size());
    if (value.size() == 4) number = static_cast<std::int32_t>(number);
    return number < -range / 2 || number >= range;
  };
  drops_values = drops_values || std::ranges::any_of(values, is_too_wide);
  drops_values = drops_values || values.size() > count * parts || values.size() % parts != 0;
  Units units;
  for (std::size_t i = 0; i + parts <= values.size(); i += parts) {
    units.push_back(parts == 2 ? values[i] + values[i + 1] : values[i]);
  }
  units.resize(count,
               units.empty() ? std::string(element_size(dtype), '\0') : std::string(units.back()));
  return units;
}

std::string element_bytes_of(const Units& units, DType dtype, std::size_t per_byte,
                             std::size_t count) {
  std::string bytes;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& unit = units[i / per_byte];
    if (dtype == DType::string) {
      bytes += raw<std::uint64_t>({unit.size()}) + unit;
    } else if (dtype == DType::boolean) {
      bytes += static_cast<char>(unit.find_first_not_of('\0') != std::string::npos);
    } else if (narrow_bits(dtype) != 0) {
      bytes +=
          narrow_element(dtype, static_cast<std::uint8_t>(unit[0]) >> i % per_byte * 8 / per_byte);
    } else {
      bytes += unit.substr(0, element_size(dtype));
    }
  }
  return bytes;
}

// A known field with the wrong wire type lands among the unknown fields of its message.
bool has_misfit(const Message& message) {
  const auto* reflection = message.GetReflection();
  const auto& unknown = reflection->GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    const auto* known = message.GetDescriptor()->FindFieldByNumber(unknown.field(i).number());
    const bool unlisted_enum_value =
        known != nullptr && known->enum_type() != nullptr &&
        unknown.field(i).type() == google::protobuf::UnknownField::TYPE_VARINT;
    if (known != nullptr && !unlisted_enum_value) return true;
  }
  if (const auto* shape = field_named(message, "tensor_shape")) {
    return has_misfit(reflection->GetMessage(message, shape));
  }
  const auto* dims = field_named(message, "dim");
  for (int i = 0; dims != nullptr && i < reflection->FieldSize(message, dims); ++i) {
    if (has_misfit(reflection->GetRepeatedMessage(message, dims, i))) return true;
  }
  return false;
}

bool has_foreign_values(const Message& tensor, DType dtype) {
  std::vector<const FieldDescriptor*> fields;
  tensor.GetReflection()->ListFields(tensor, &fields);
  return std::ranges::any_of(fields, [&](const FieldDescriptor* field) {
    return holds_values(*field) && field != raw_field(tensor) &&
           field != typed_field(tensor, dtype);
  });
}

void add_value(Message& proto, const FieldDescriptor* field, std::string bytes, bool is_signed) {
  const auto* reflection = proto.GetReflection();
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    if (field->is_repeated()) return reflection->AddString(&proto, field, bytes);
    return reflection->SetString(&proto, field, reflection->GetString(proto, field) + bytes);
  }
  bytes.resize(8, is_signed && (bytes.back() & 0x80) != 0 ? '\xff' : '\0');
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_FLOAT: return reflection->AddFloat(&proto, field, as(0.0F));
    case FieldDescriptor::CPPTYPE_DOUBLE: return reflection->AddDouble(&proto, field, as(0.0));
    case FieldDescriptor::CPPTYPE_INT32: return reflection->AddInt32(&proto, field, as(0));
    case FieldDescriptor::CPPTYPE_INT64: return reflection->AddInt64(&proto, field, as(0L));
    case FieldDescriptor::CPPTYPE_UINT32: return reflection->AddUInt32(&proto, field, as(0U));
    case FieldDescriptor::CPPTYPE_UINT64: return reflection->AddUInt64(&proto, field, as(0UL));
    default: return reflection->AddBool(&proto, field, as(false));
  }
}

void write_header(const TensorView& tensor, Message& proto) {
  const auto* reflection = proto.GetReflection();
  const int number = type_number(proto, tensor.dtype());
  if (is_onnx(proto)) {
    reflection->SetInt32(&proto, field_named(proto, "data_type"), number);
    for (const auto size : tensor.shape())
      reflection->AddInt64(&proto, field_named(proto, "dims"), size);
    return;
  }
  reflection->SetEnumValue(&proto, field_named(proto, "dtype"), number);
  Message& shape = *reflection->MutableMessage(&proto, field_named(proto, "tensor_shape"));
  for (const auto size : tensor.shape()) {
    Message& dim = *shape.GetReflection()->AddMessage(&shape, field_named(shape, "dim"));
    dim.GetReflection()->SetInt64(&dim, field_named(dim, "size"), size);
  }
}

Units values_of(const TensorView& tensor, std::size_t per_byte) {
  if (tensor.dtype() == DType::string) {
    const Strings strings = tensor.strings().value();
    return {strings.begin(), strings.end()};
  }
  const std::string bytes = element_bytes(tensor);
  const std::size_t size = element_size(tensor.dtype()) / (is_complex(tensor.dtype()) ? 2 : 1);
  Units values;
  for (std::size_t i = 0; i < bytes.size(); i += size) {
    if (i % per_byte == 0)
      values.push_back(per_byte == 1 ? bytes.substr(i, size) : std::string(1, 0));
    const std::size_t bits = 8 / per_byte;
    const int low = bytes[i] & ((1 << bits) - 1);
    values.back()[0] = static_cast<char>(values.back()[0] | low << i % per_byte * bits);
  }
  return values;
}

}  // namespace

std::optional<Dialect> tensor_dialect(const google::protobuf::Descriptor& type) {
  if (type.name() != "TensorProto") return std::nullopt;
  if (type.FindFieldByName("raw_data") != nullptr) return Dialect::onnx;
  return type.FindFieldByName("map_val") != nullptr ? Dialect::hydrosphere : Dialect::tensorflow;
}

bool holds_values(const FieldDescriptor& field) {
  const std::string_view name = field.name();
  return name == "tensor_content" || name.ends_with("_val") ||
         (name.ends_with("_data") && name != "external_data");
}

Reference read_reference(const Message& tensor) {
  const auto* reflection = tensor.GetReflection();
  const std::optional<DType> dtype = dtype_in(tensor);
  const Shape shape = shape_in(tensor);
  const std::size_t count = shape.element_count();
  if (!dtype || shape.rank() > 254 || count == SIZE_MAX) return {};
  if (*dtype >= DType::variant) return {Verdict::opaque};
  if (is_onnx(tensor)) {
    if (reflection->GetEnumValue(tensor, field_named(tensor, "data_location")) == 1) {
      return {Verdict::opaque};
    }
    if (reflection->HasField(tensor, field_named(tensor, "segment"))) return {};
  }
  if (count > std::max<std::size_t>(4000, 4 * tensor.ByteSizeLong())) {
    return {Verdict::too_large_to_try};
  }

  bool drops_values = has_misfit(tensor) || has_foreign_values(tensor, *dtype);
  const std::size_t per_byte = elements_per_byte(tensor, *dtype);
  const std::size_t unit_count = (count + per_byte - 1) / per_byte;
  std::optional<Units> units = Units();
  if (count != 0 || is_onnx(tensor)) {
    units = reflection->HasField(tensor, raw_field(tensor))
                ? raw_units(tensor, *dtype, unit_count)
                : typed_units(tensor, *dtype, unit_count, drops_values);
  }
  if (!units) return {};
  return {Verdict::plain,
          std::string(to_string(*dtype)) + to_string(shape) +
              element_bytes_of(*units, *dtype, per_byte, count),
          drops_values};
}

void write_reference(const TensorView& tensor, Encoding encoding, Message& proto) {
  write_header(tensor, proto);
  const DType dtype = tensor.dtype();
  const std::size_t per_byte = elements_per_byte(proto, dtype);
  const Units values = values_of(tensor, per_byte);
  if (encoding == Encoding::typed || (dtype == DType::string && is_onnx(proto))) {
    const bool is_signed = per_byte == 1 && to_string(storage_dtype(dtype)).starts_with("int");
    for (const auto& value : values) add_value(proto, typed_field(proto, dtype), value, is_signed);
    return;
  }
  std::string content;
  for (const auto& value : values) content += dtype == DType::string ? varint(value.size()) : "";
  for (const auto& value : values) content += value;
  proto.GetReflection()->SetString(&proto, raw_field(proto), content);
}

std::string decoding_difference(const std::string& wire, Message& proto) {
  DecodeOptions options{.dialect = tensor_dialect(*proto.GetDescriptor()).value(),
                        .limits = {.max_fill_bytes = 32 << 20}};
  const auto strict = decode(wire, options);
  options.lenient = true;
  const auto lenient = decode(wire, options);
  const std::string ours = lenient ? "a tensor" : describe(lenient.error());
  const auto is = [](const Result<Tensor>& result, ErrorCode code) {
    return !result && result.error().code == code;
  };

  if (!proto.ParseFromString(wire)) {
    const bool agrees = is(lenient, ErrorCode::malformed) || is(lenient, ErrorCode::limit_exceeded);
    return agrees && !strict ? "" : "protobuf refuses what gave " + ours;
  }
  if (is(lenient, ErrorCode::malformed)) return "protobuf accepts what gave " + ours;

  const Reference expected = read_reference(proto);
  if (expected.verdict == Verdict::too_large_to_try) return "";
  if (expected.verdict != Verdict::plain) return lenient || strict ? "the rules refuse it" : "";
  if (outcome(lenient) != expected.identity) return "the rules give other bits than " + ours;
  if (expected.drops_values)
    return is(strict, ErrorCode::lossy) ? "" : "dropped values went unseen";
  return outcome(strict) == expected.identity ? "" : "it needs `lenient`, but drops nothing";
}

}  // namespace tensorwire::test
