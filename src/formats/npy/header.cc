#include "formats/npy/header.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "core/dtype_traits.h"
#include "core/tensor_access.h"
#include "core/text.h"

namespace tensorwire::detail::formats {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t npy_length_offset = npy_magic.size() + 2;  // after the version
constexpr std::size_t numpy_max_rank = 64;

struct NpyType {
  std::string_view code;
  DType dtype;
};

constexpr NpyType npy_types[] = {
    {"f2", DType::float16},   {"f4", DType::float32},     {"f8", DType::float64},
    {"i1", DType::int8},      {"i2", DType::int16},       {"i4", DType::int32},
    {"i8", DType::int64},     {"u1", DType::uint8},       {"u2", DType::uint16},
    {"u4", DType::uint32},    {"u8", DType::uint64},      {"b1", DType::boolean},
    {"c8", DType::complex64}, {"c16", DType::complex128},
};

// Other spellings that NumPy reads. C's long is taken as on 64-bit Unix; a file's size would not
// fit any other.
constexpr NpyType npy_aliases[] = {
    {" e half float16 ", DType::float16},
    {" f single float32 ", DType::float32},
    {" d double float float64 ", DType::float64},
    {" b byte int8 ", DType::int8},
    {" h short int16 ", DType::int16},
    {" i intc int32 ", DType::int32},
    {" l q n p int int_ intp long longlong int64 ", DType::int64},
    {" B ubyte uint8 ", DType::uint8},
    {" H ushort uint16 ", DType::uint16},
    {" I uintc uint32 ", DType::uint32},
    {" L Q N P uint uintp ulong ulonglong uint64 ", DType::uint64},
    {" ? bool bool_ ", DType::boolean},
    {" F csingle complex64 ", DType::complex64},
    {" D cdouble complex complex128 ", DType::complex128},
};

std::optional<DType> npy_dtype(std::string_view code) {
  const auto* type = std::ranges::find(npy_types, code, &NpyType::code);
  if (type != std::end(npy_types)) return type->dtype;
  const std::string word = ' ' + std::string(code) + ' ';
  for (const NpyType& aliases : npy_aliases) {
    const bool listed = aliases.code.find(word) != std::string_view::npos;
    if (listed && code.find(' ') == std::string_view::npos) return aliases.dtype;
  }
  return std::nullopt;
}

std::string_view why_npy_type_is_refused(std::string_view code) {
  if (code.starts_with('O')) return "pickled Python objects; save the array with a plain dtype";
  if (code.starts_with('M') || code.starts_with('m')) return "dates or times; save them as int64";
  if (code.starts_with('V')) return "untyped bytes of a size that no number has";
  return "no tensor dtype matches it";
}

// `descr` is a byte order, a kind and a size, such as "<f4" or "|S12".
Status read_npy_type(std::string_view descr, std::size_t offset, NpyHeader& header) {
  std::string_view code = descr;
  header.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);

  // ml_dtypes calls one of its float8 kinds "f1", and its other types untyped.
  const std::string as_unsigned =
      code.starts_with('V') || code == "f1" ? 'u' + std::string(code.substr(1)) : "";
  header.is_untyped = as_unsigned.size() == 2 && npy_dtype(as_unsigned);
  if (const auto dtype = npy_dtype(header.is_untyped ? as_unsigned : code)) {
    header.dtype = *dtype;
    header.item_size = element_size(*dtype);
    header.big_endian &= header.item_size > 1;
    return {};
  }
  if (code.find_first_of("SUa") == 0) {
    std::uint32_t length = 0;
    const char* const end = code.data() + code.size();
    if (const auto parsed = std::from_chars(code.data() + 1, end, length);
        parsed.ec == std::errc() && parsed.ptr == end) {
      header.dtype = DType::string;
      header.unicode = code[0] == 'U';
      header.big_endian &= header.unicode;
      header.item_size = std::size_t{length} * (header.unicode ? 4 : 1);
      return {};
    }
  }
  return fail(ErrorCode::unsupported, offset, "cannot read NumPy's dtype '", printable(descr),
              "': ", why_npy_type_is_refused(code));
}

// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class NpyDictParser {
 public:
  NpyDictParser(std::string_view text, std::size_t offset)
      : rest_(text), end_offset_(offset + text.size()) {}

  Status parse(NpyHeader& header) {
    bool has_type = false;
    bool has_order = false;
    bool has_shape = false;
    TW_TRY(expect("{"));
    while (!take("}")) {
      const auto key = quoted();
      TW_TRY(key);
      TW_TRY(expect(":"));
      if (*key == "descr" && !std::exchange(has_type, true)) {
        TW_TRY(type(header));
      } else if (*key == "fortran_order" && !std::exchange(has_order, true)) {
        header.fortran_order = take("True");
        if (!header.fortran_order && !take("False")) return unexpected("True or False");
      } else if (*key == "shape" && !std::exchange(has_shape, true)) {
        TW_TRY(shape(header.shape));
      } else {
        return bad_keys();
      }
      if (!take(",") && !next_is("}")) return unexpected(", or }");
    }
    skip_spaces();
    if (!rest_.empty()) return unexpected("only padding after }");
    if (!has_type || !has_order || !has_shape) return bad_keys();
    return {};
  }

 private:
  Status type(NpyHeader& header) {
    if (next_is("[") || next_is("(")) {
      return fail(ErrorCode::unsupported, offset(),
                  "cannot read a structured NumPy array; save each field as an array of its own");
    }
    const std::size_t start = offset();
    const auto descr = quoted();
    TW_TRY(descr);
    return read_npy_type(*descr, start, header);
  }

  Status shape(Shape& shape) {
    TW_TRY(expect("("));
    while (!take(")")) {
      std::int64_t size = 0;
      const auto parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (parsed.ec != std::errc()) return unexpected("a size below 2^63");
      rest_.remove_prefix(static_cast<std::size_t>(parsed.ptr - rest_.data()));
      shape.push_back(size);
      take("L");  // Python 2 marked long integers
      if (!take(",") && !next_is(")")) return unexpected(", or )");
    }
    return {};
  }

  Result<std::string_view> quoted() {
    if (next_is("u'") || next_is("u\"")) take("u");  // Python 2 marked Unicode strings
    const bool opened = next_is("'") || next_is("\"");
    const std::size_t close = opened ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (close == std::string_view::npos) return unexpected("a quoted string");
    const std::string_view text = rest_.substr(1, close - 1);
    rest_.remove_prefix(close + 1);
    return text;
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool next_is(std::string_view token) {
    skip_spaces();
    return rest_.starts_with(token);
  }

  bool take(std::string_view token) {
    if (!next_is(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Status expect(std::string_view token) {
    if (!take(token)) return unexpected(token);
    return {};
  }

  Error unexpected(std::string_view expected) const {
    constexpr std::size_t shown = 24;
    return fail(ErrorCode::malformed, offset(), "expected ", expected,
                " in the .npy header, found ",
                rest_.empty() ? "its end" : printable(rest_.substr(0, shown)));
  }

  Error bad_keys() const {
    return fail(ErrorCode::malformed, offset(),
                "expected exactly the keys descr, fortran_order and shape in the .npy header");
  }

  std::size_t offset() const { return end_offset_ - rest_.size(); }

  std::string_view rest_;
  std::size_t end_offset_;
};

Error npy_header_cut_short(Bytes head) {
  return fail(ErrorCode::malformed, head.size(),
              "expected the rest of the .npy header, found the end of the file");
}

Result<std::string> npy_descr(DType dtype, std::size_t item_size) {
  if (dtype == DType::string) return "|S" + std::to_string(item_size);
  const auto* type = std::ranges::find(npy_types, dtype, &NpyType::dtype);
  if (type == std::end(npy_types)) {
    return fail(ErrorCode::unsupported, 0, "NumPy has no ", dtype, "; use ", Option::convert_to,
                " ", traits(dtype).is_integer() ? storage_dtype(dtype) : DType::float32,
                ", which keeps every value");
  }
  return std::string(1, item_size == 1 ? '|' : '<').append(type->code);
}

}  // namespace

bool starts_as_npy(Bytes head) { return as_chars(head).starts_with(npy_magic); }

// NumPy saves float16 under its own name, so untyped halves are never that. To take them for it
// would turn bfloat16 into nonsense whenever a model is halved.
bool can_name_untyped(std::size_t item_size, DType dtype) {
  return element_size(dtype) == item_size && dtype != DType::float16;
}

Error untyped_items(std::size_t item_size) {
  return fail(ErrorCode::unsupported, 0, "the array holds untyped items of ", item_size,
              " bytes, as NumPy saves bfloat16 and float8; say which they are with ",
              Option::convert_to);
}

std::size_t npy_header_size(Bytes head) {
  if (head.size() < npy_length_offset) return 0;
  const std::size_t width = head[npy_magic.size()] == std::byte{1} ? 2 : 4;
  std::size_t dict_size = 0;
  if (head.size() < npy_length_offset + width) return 0;
  std::memcpy(&dict_size, &head[npy_length_offset], width);
  return npy_length_offset + width + dict_size;
}

Result<NpyHeader> parse_npy_header(Bytes head) {
  if (!starts_as_npy(head)) {
    return fail(ErrorCode::malformed, 0, "expected a .npy file, which starts with \\x93NUMPY");
  }
  if (head.size() < npy_length_offset) return npy_header_cut_short(head);
  const auto major = std::to_integer<int>(head[npy_magic.size()]);
  const auto minor = std::to_integer<int>(head[npy_magic.size() + 1]);
  if (major < 1 || major > 3 || minor != 0) {
    return fail(ErrorCode::unsupported, npy_magic.size(),
                "expected .npy version 1.0, 2.0 or 3.0, found ", major, ".", minor);
  }
  const std::size_t dict_offset = npy_length_offset + (major == 1 ? 2 : 4);
  if (head.size() < dict_offset) return npy_header_cut_short(head);

  NpyHeader header;
  header.data_offset = npy_header_size(head);
  const std::size_t dict_size = header.data_offset - dict_offset;
  if (header.data_offset > max_npy_header_size) {
    return fail(ErrorCode::unsupported, npy_length_offset, "expected a .npy header of at most ",
                max_npy_header_size, " bytes, found ", header.data_offset,
                ", which only a structured array needs");
  }
  if (head.size() < header.data_offset) return npy_header_cut_short(head);
  TW_TRY(NpyDictParser(as_chars(head.subspan(dict_offset, dict_size)), dict_offset).parse(header));
  header.ends_in_line_feed = head[header.data_offset - 1] == std::byte{'\n'};

  const auto count = checked_element_count(header.shape, dict_offset);
  TW_TRY(count);
  header.data_size = saturating_multiply(*count, header.item_size);
  const auto long_axes = std::ranges::count_if(header.shape, [](auto size) { return size > 1; });
  header.fortran_order &= header.data_size != 0 && long_axes > 1;
  return header;
}

Result<std::string> format_npy_header(DType dtype, const Shape& shape, std::size_t item_size) {
  const auto descr = npy_descr(dtype, item_size);
  TW_TRY(descr);
  if (shape.rank() > numpy_max_rank) {
    return fail(ErrorCode::unsupported, 0, "NumPy reads a rank of at most ", numpy_max_rank,
                ", found ", shape.rank());
  }
  std::string dict = "{'descr': '" + *descr + "', 'fortran_order': False, 'shape': (";
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    dict.append(axis == 0 ? "" : ", ").append(std::to_string(shape[axis]));
  }
  dict += shape.rank() == 1 ? ",), }" : "), }";

  constexpr std::size_t dict_offset = npy_length_offset + 2;
  dict.resize(round_up(dict_offset + dict.size() + 1, Tensor::alignment) - dict_offset, ' ');
  dict.back() = '\n';
  std::string header(npy_magic);
  header += {1, 0, static_cast<char>(dict.size() & 0xff), static_cast<char>(dict.size() >> 8)};
  return header + dict;
}

}  // namespace tensorwire::detail::formats
