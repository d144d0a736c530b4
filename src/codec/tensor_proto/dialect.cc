#include "codec/tensor_proto/dialect.h"

#include <initializer_list>

namespace tensorwire {
namespace detail::codec {
namespace {

using Kind = NestedRule::Kind;

constexpr NestedRule dim_rules[] = {{dim_name_field, Kind::utf8}};
constexpr NestedRule shape_rules[] = {{dim_field, Kind::message, dim_rules}};
constexpr NestedRule dtype_and_shape_rules[] = {{2, Kind::message, shape_rules}};
constexpr NestedRule resource_rules[] = {{1, Kind::utf8},
                                         {2, Kind::utf8},
                                         {3, Kind::utf8},
                                         {5, Kind::utf8},
                                         {6, Kind::message, dtype_and_shape_rules}};
constexpr NestedRule variant_rules[] = {{1, Kind::utf8}, {3, Kind::tensor}};
constexpr NestedRule subtensor_rules[] = {{1, Kind::utf8}, {2, Kind::tensor}};
constexpr NestedRule map_rules[] = {{1, Kind::message, subtensor_rules}};
// The strings of ONNX's proto2 schema may be any bytes, so only the framing is checked.
constexpr NestedRule framing_only[] = {{0, Kind::message}};

constexpr std::uint8_t bit(WireType type) {
  return static_cast<std::uint8_t>(1 << static_cast<int>(type));
}

constexpr std::uint8_t wire_types_of(Role role) {
  switch (role) {
    case Role::dtype:
    case Role::data_location: return bit(WireType::varint);
    case Role::dims:
    case Role::varints: return bit(WireType::bytes) | bit(WireType::varint);
    case Role::fixed32s: return bit(WireType::bytes) | bit(WireType::fixed32);
    case Role::fixed64s: return bit(WireType::bytes) | bit(WireType::fixed64);
    default: return bit(WireType::bytes);
  }
}

constexpr FieldRule rule(const char* name, Role role, std::span<const NestedRule> nested = {}) {
  return {name, role, wire_types_of(role), nested};
}

constexpr void add_types(DialectRules& rules, std::initializer_list<TypeRule> types) {
  for (const TypeRule& type : types) {
    rules.by_number[type.number] = type;
    rules.by_dtype[static_cast<std::size_t>(type.dtype)] = type;
  }
}

// What TensorFlow had when Hydrosphere forked it.
constexpr DialectRules early_tensorflow(Dialect dialect, const char* name) {
  DialectRules rules{.dialect = dialect,
                     .name = name,
                     .dtype_field = 1,
                     .shape_field = 2,
                     .raw_field = 4,
                     .name_field = 0,
                     .padding_field = 3,
                     .exact_count = false,
                     .raw_has_presence = false,
                     .raw_holds_strings = true,
                     .packs_sub_byte = false,
                     .bools_are_integers = false};
  rules.fields[1] = rule("dtype", Role::dtype);
  rules.fields[2] = rule("tensor_shape", Role::shape);
  rules.fields[3] = {"version_number", Role::extra, bit(WireType::varint)};
  rules.fields[4] = rule("tensor_content", Role::blob);
  rules.fields[5] = rule("float_val", Role::fixed32s);
  rules.fields[6] = rule("double_val", Role::fixed64s);
  rules.fields[7] = rule("int_val", Role::varints);
  rules.fields[8] = rule("string_val", Role::strings);
  rules.fields[9] = rule("scomplex_val", Role::fixed32s);
  rules.fields[10] = rule("int64_val", Role::varints);
  rules.fields[11] = rule("bool_val", Role::varints);
  rules.fields[12] = rule("dcomplex_val", Role::fixed64s);
  rules.fields[13] = rule("half_val", Role::varints);
  rules.fields[15] = rule("variant_val", Role::opaque, variant_rules);
  rules.fields[16] = rule("uint32_val", Role::varints);
  rules.fields[17] = rule("uint64_val", Role::varints);

  using enum DType;
  add_types(rules, {{1, float32, 5},   {2, float64, 6},      {3, int32, 7},     {4, uint8, 7},
                    {5, int16, 7},     {6, int8, 7},         {7, string, 8},    {8, complex64, 9},
                    {9, int64, 10},    {10, boolean, 11},    {11, qint8, 7},    {12, quint8, 7},
                    {13, qint32, 7},   {14, bfloat16, 13},   {15, qint16, 7},   {16, quint16, 7},
                    {17, uint16, 7},   {18, complex128, 12}, {19, float16, 13}, {20, resource, 14},
                    {21, variant, 15}, {22, uint32, 16},     {23, uint64, 17}});
  return rules;
}

constexpr DialectRules tensorflow_rules() {
  DialectRules rules = early_tensorflow(Dialect::tensorflow, "TensorFlow");
  rules.fields[14] = rule("resource_handle_val", Role::opaque, resource_rules);
  rules.fields[18] = rule("float8_val", Role::blob);

  using enum DType;
  add_types(rules, {{24, float8_e5m2, 18},
                    {25, float8_e4m3fn, 18},
                    {26, float8_e4m3fnuz, 18},
                    {27, float8_e4m3b11fnuz, 18},
                    {28, float8_e5m2fnuz, 18},
                    {29, int4, 7},
                    {30, uint4, 7},
                    {31, int2, 7},
                    {32, uint2, 7},
                    {33, float4_e2m1fn, 18}});
  return rules;
}

constexpr DialectRules hydrosphere_rules() {
  DialectRules rules = early_tensorflow(Dialect::hydrosphere, "Hydrosphere");
  rules.fields[27] = rule("map_val", Role::opaque, map_rules);
  add_types(rules, {{27, DType::map, 27}});
  return rules;
}

constexpr DialectRules onnx_rules() {
  DialectRules rules{.dialect = Dialect::onnx,
                     .name = "ONNX",
                     .dtype_field = 2,
                     .shape_field = 1,
                     .raw_field = 9,
                     .name_field = 8,
                     .padding_field = 2,
                     .exact_count = true,
                     .raw_has_presence = true,
                     .raw_holds_strings = false,
                     .packs_sub_byte = true,
                     .bools_are_integers = true};
  rules.fields[1] = rule("dims", Role::dims);
  rules.fields[2] = rule("data_type", Role::dtype);
  rules.fields[3] = rule("segment", Role::segment, framing_only);
  rules.fields[4] = rule("float_data", Role::fixed32s);
  rules.fields[5] = rule("int32_data", Role::varints);
  rules.fields[6] = rule("string_data", Role::strings);
  rules.fields[7] = rule("int64_data", Role::varints);
  rules.fields[8] = rule("name", Role::name);
  rules.fields[9] = rule("raw_data", Role::blob);
  rules.fields[10] = rule("double_data", Role::fixed64s);
  rules.fields[11] = rule("uint64_data", Role::varints);
  rules.fields[12] = rule("doc_string", Role::extra);
  rules.fields[13] = rule("external_data", Role::external_entry, framing_only);
  rules.fields[14] = rule("data_location", Role::data_location);
  rules.fields[16] = rule("metadata_props", Role::extra, framing_only);

  using enum DType;
  add_types(rules, {{1, float32, 4},        {2, uint8, 5},
                    {3, int8, 5},           {4, uint16, 5},
                    {5, int16, 5},          {6, int32, 5},
                    {7, int64, 7},          {8, string, 6},
                    {9, boolean, 5},        {10, float16, 5},
                    {11, float64, 10},      {12, uint32, 11},
                    {13, uint64, 11},       {14, complex64, 4},
                    {15, complex128, 10},   {16, bfloat16, 5},
                    {17, float8_e4m3fn, 5}, {18, float8_e4m3fnuz, 5},
                    {19, float8_e5m2, 5},   {20, float8_e5m2fnuz, 5},
                    {21, uint4, 5},         {22, int4, 5},
                    {23, float4_e2m1fn, 5}, {24, float8_e8m0fnu, 5},
                    {25, uint2, 5},         {26, int2, 5}});
  return rules;
}

}  // namespace

// In the order of Dialect.
constexpr std::array<DialectRules, 3> all_dialects = {tensorflow_rules(), hydrosphere_rules(),
                                                      onnx_rules()};

}  // namespace detail::codec

using namespace detail::codec;

std::string_view to_string(Dialect dialect) noexcept {
  switch (dialect) {
    case Dialect::tensorflow: return "tensorflow";
    case Dialect::hydrosphere: return "hydrosphere";
    case Dialect::onnx: return "onnx";
  }
  return "unknown";
}

}  // namespace tensorwire
