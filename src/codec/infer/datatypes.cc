#include "codec/infer/datatypes.h"

namespace tensorwire::detail::codec {
namespace {

struct InferDatatype {
  std::string_view name;
  DType dtype;
  std::uint8_t field;
};

constexpr InferDatatype infer_datatypes[] = {
    {"FP32", DType::float32, 6},  {"INT64", DType::int64, 3},   {"INT32", DType::int32, 2},
    {"BYTES", DType::string, 8},  {"FP16", DType::float16, 0},  {"BF16", DType::bfloat16, 0},
    {"FP64", DType::float64, 7},  {"BOOL", DType::boolean, 1},  {"INT8", DType::int8, 2},
    {"INT16", DType::int16, 2},   {"UINT8", DType::uint8, 4},   {"UINT16", DType::uint16, 4},
    {"UINT32", DType::uint32, 4}, {"UINT64", DType::uint64, 5},
};

constexpr DialectRules make_contents_rules() {
  DialectRules rules{};
  rules.name = "the KServe protocol";
  rules.raw_field = last_contents_field + 1;
  rules.exact_count = true;

  // Each field is packed, or has one value of the wire type `single`.
  const auto add = [&](std::size_t number, const char* name, Role role, WireType single) {
    const int types = 1 << static_cast<int>(WireType::bytes) | 1 << static_cast<int>(single);
    rules.fields[number] = {name, role, static_cast<std::uint8_t>(types)};
  };
  add(1, "bool_contents", Role::varints, WireType::varint);
  add(2, "int_contents", Role::varints, WireType::varint);
  add(3, "int64_contents", Role::varints, WireType::varint);
  add(4, "uint_contents", Role::varints, WireType::varint);
  add(5, "uint64_contents", Role::varints, WireType::varint);
  add(6, "fp32_contents", Role::fixed32s, WireType::fixed32);
  add(7, "fp64_contents", Role::fixed64s, WireType::fixed64);
  add(8, "bytes_contents", Role::strings, WireType::bytes);
  add(rules.raw_field, "the raw entry", Role::blob, WireType::bytes);

  std::uint8_t number = 0;
  for (const InferDatatype& type : infer_datatypes) {
    rules.by_dtype[static_cast<std::size_t>(type.dtype)] = {++number, type.dtype, type.field};
  }
  return rules;
}

constexpr DialectRules contents_rules = make_contents_rules();

}  // namespace

std::optional<DType> infer_dtype_named(std::string_view datatype) {
  for (const InferDatatype& type : infer_datatypes) {
    if (type.name == datatype) return type.dtype;
  }
  return std::nullopt;
}

std::string_view infer_datatype_of(DType dtype) {
  const std::size_t number = contents_rules.type_of(dtype).number;
  return number == 0 ? "" : infer_datatypes[number - 1].name;
}

const DialectRules& infer_contents_rules() { return contents_rules; }

}  // namespace tensorwire::detail::codec
