#include "codec/example/usual_example.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/elements/cast.h"
#include "core/text.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

constexpr unsigned nested_tag(std::uint32_t number) { return number << 3 | 2; }

// Passes the tag and length of a field at `at`, if the tag is this one and the field ends by `end`.
[[gnu::always_inline]] inline bool enter_field(const std::byte*& at, const std::byte* end,
                                               unsigned tag, std::size_t& size) {
  if (end - at < 2 || static_cast<unsigned>(at[0]) != tag) return false;
  size = static_cast<std::size_t>(at[1]);
  at += 2;
  if (size >= 0x80) {
    size &= 0x7f;
    for (std::size_t shift = 7, byte = 0x80; byte >= 0x80; shift += 7) {
      if (at == end || shift > 28) return false;
      byte = static_cast<std::size_t>(*at++);
      size |= (byte & 0x7f) << shift;
    }
  }
  return size <= static_cast<std::size_t>(end - at);
}

// As enter_field, for a field that ends exactly at `end`.
[[gnu::always_inline]] inline bool enter_last_field(const std::byte*& at, const std::byte* end,
                                                    unsigned tag) {
  std::size_t size = 0;
  return enter_field(at, end, tag, size) && at + size == end;
}

// Decodes `size` bytes, if they are one varint, with no branch on the size: a hashed id takes nine
// bytes as often as ten. It reads ten bytes.
[[gnu::always_inline]] inline bool read_lone_varint(const std::byte* at, std::size_t size,
                                                    std::uint64_t& value) {
  struct Masks {
    std::uint64_t low;
    std::uint64_t high;
  };
  static constexpr auto first_bytes = [] {
    std::array<Masks, max_varint_size + 1> masks{};
    for (std::size_t i = 1; i < masks.size(); ++i) {
      masks[i] = {i <= 8 ? masks[i - 1].low << 8 | 0xff : UINT64_MAX,
                  i <= 8 ? 0 : masks[i - 1].high << 8 | 0xff};
    }
    return masks;
  }();
  constexpr std::uint64_t top_bits = 0x8080808080808080;

  std::uint64_t low = 0;
  std::uint16_t last_two = 0;
  std::memcpy(&low, at, sizeof low);
  std::memcpy(&last_two, at + sizeof low, sizeof last_two);
  low &= first_bytes[size].low;
  const std::uint64_t high = last_two & first_bytes[size].high;
  // All bytes but the last must have their top bit set.
  const Masks continued = first_bytes[size - 1];
  if ((((low ^ continued.low) | (high ^ continued.high)) & top_bits) != 0) return false;

  low = (low & 0x007f007f007f007f) | (low & 0x7f007f007f007f00) >> 1;
  low = (low & 0x00003fff00003fff) | (low & 0x3fff00003fff0000) >> 2;
  low = (low & 0x000000000fffffff) | (low & 0x0fffffff00000000) >> 4;
  value = low | (high & 0x7f) << 56 | (high >> 8) << 63;
  return true;
}

// Each read_usual_ function takes the contents of a list of its kind, and ends the column's row.

bool read_usual_strings(const std::byte* at, const std::byte* end, BatchColumn& column) {
  // An upper bound spares a second pass, and is exact but for two bytes a string.
  const auto bound = static_cast<std::size_t>(end - at);
  if (bound > capacity_of(column.memory->characters) - *column.next_offset() &&
      !column.reserve(0, bound)) {
    return false;
  }
  std::byte* const characters = column.memory->characters.get();
  const std::size_t room = column.is_ragged() ? column.capacity - column.size : column.row_size;
  std::size_t* const offsets = column.next_offset();
  std::size_t count = 0;
  for (std::size_t size = 0; at != end; at += size, ++count) {
    if (count == room || !enter_field(at, end, nested_tag(first_field), size)) return false;
    std::memcpy(characters + offsets[count], at, size);
    offsets[count + 1] = offsets[count] + size;
  }
  if (!column.is_ragged() && count != column.row_size) return false;
  column.end_row(count);
  return true;
}

[[gnu::noinline]] bool read_usual_floats(Bytes run, BatchColumn& column) {
  const std::size_t count = run.size() / sizeof(float);
  if (run.size() % sizeof(float) != 0) return false;
  if (column.is_ragged() ? count > column.capacity - column.size : count != column.row_size) {
    return false;
  }
  if (column.dtype == DType::float32) {
    simd::active().copy(run.data(), run.size(), column.next());
  } else if (!Cast(DType::float32, column.dtype).apply(run.data(), count, column.next(), 0)) {
    return false;
  }
  column.end_row(count);
  return true;
}

[[gnu::noinline]] simd::Progress decode_and_narrow(Bytes run, simd::DecodeVarints decode,
                                                   const BatchColumn& column) {
  alignas(64) std::array<std::byte, 8192> block;
  const Cast cast(DType::int64, {column.dtype, column.wanted->out_of_range});
  simd::Progress done{0, 0};
  while (done.bytes != run.size()) {
    const simd::Progress step =
        decode(run.data() + done.bytes, run.size() - done.bytes, block.data(),
               std::min(block.size() / 8, column.capacity - column.size - done.values));
    std::byte* const out = column.next() + done.values * column.element_size;
    if (step.values == 0 || !cast.apply(block.data(), step.values, out, 0)) break;
    done = {done.bytes + step.bytes, done.values + step.values};
  }
  return done;
}

// The kernel is given all the room that the column has left, since it is faster with some to spare.
[[gnu::noinline]] bool read_usual_integers(Bytes run, BatchColumn& column) {
  const simd::DecodeVarints decode =
      simd::active().decode_varints[static_cast<std::size_t>(simd::VarintTarget::bits64)];
  const simd::Progress done =
      column.dtype == DType::int64
          ? decode(run.data(), run.size(), column.next(), column.capacity - column.size)
          : decode_and_narrow(run, decode, column);
  if (done.bytes != run.size() || (!column.is_ragged() && done.values != column.row_size)) {
    return false;
  }
  column.end_row(done.values);
  return true;
}

[[gnu::noinline]] bool read_usual_tensor(const std::byte* at, const std::byte* end,
                                         BatchColumn& column) {
  return enter_last_field(at, end, nested_tag(first_field)) && column.add_tensor({at, end});
}

[[gnu::always_inline]] inline bool read_usual_list(const std::byte* at, const std::byte* end,
                                                   BatchColumn& column) {
  if (column.kind == ListKind::bytes) {
    return column.wanted->serialized ? read_usual_tensor(at, end, column)
                                     : read_usual_strings(at, end, column);
  }
  if (at != end && !enter_last_field(at, end, nested_tag(first_field))) return false;
  return column.kind == ListKind::floats ? read_usual_floats({at, end}, column)
                                         : read_usual_integers({at, end}, column);
}

// Reads a Feature field that holds one number. Its three lengths all follow from the number's size,
// so one comparison checks them and their tags:
//
//   12 size+4   1a size+2   0a size   number
//
// `readable` is where the Example ends, and `number` is the Feature's field number.
template <std::uint32_t number>
[[gnu::always_inline]] inline bool read_lone_number(const std::byte* at, const std::byte* end,
                                                    const std::byte* readable,
                                                    BatchColumn& column) {
  constexpr std::size_t framing_size = 6;
  const std::size_t size = static_cast<std::size_t>(end - at) - framing_size;
  if (size - 1 >= max_varint_size || !column.takes_one_number) return false;
  std::uint64_t framing = 0;
  std::memcpy(&framing, at - 2, sizeof framing);  // a tag and a length come before it
  const auto is_framed_as = [&](ListKind kind) {
    const std::uint64_t empty = nested_tag(number) | 4 << 8 |
                                nested_tag(static_cast<std::uint32_t>(kind)) << 16 | 2 << 24 |
                                std::uint64_t{nested_tag(first_field)} << 32;
    return framing >> 16 == empty + size * 0x010001000100;
  };
  at += framing_size;
  if (column.dtype == DType::int64) {
    std::uint64_t value = 0;
    if (!is_framed_as(ListKind::integers) || readable - at < max_varint_size ||
        !read_lone_varint(at, size, value)) {
      return false;
    }
    std::memcpy(column.elements + column.size * sizeof value, &value, sizeof value);
  } else {
    if (column.dtype != DType::float32 || size != sizeof(float) || !is_framed_as(ListKind::floats))
      return false;
    std::memcpy(column.elements + column.size * sizeof(float), at, sizeof(float));
  }
  column.end_fixed_row(1);
  return true;
}

// Counting ends in a plain loop, so a short run is quicker to decode.
bool are_sound_varints(const std::byte* at, std::size_t size) {
  // In up to ten bytes, no varint can be too long.
  if (size <= max_varint_size) return size == 0 || at[size - 1] < std::byte{0x80};
  std::array<std::byte, 1024> low_bits;
  const simd::Kernels& kernels = simd::active();
  if (size > low_bits.size()) return kernels.count_varints(at, size).bytes == size;
  const auto decode = kernels.decode_varints[static_cast<std::size_t>(simd::VarintTarget::bits8)];
  return decode(at, size, low_bits.data(), low_bits.size()).bytes == size;
}

bool is_sound_name(std::string_view name) {
  return std::ranges::all_of(name, [](char c) { return (c & 0x80) == 0; }) || is_utf8(name);
}

// Whether protobuf would accept the contents of a Feature that is not wanted.
bool is_usual_feature(const std::byte* at, const std::byte* end) {
  if (at == end) return true;
  const auto number = static_cast<std::uint32_t>(*at) >> 3;
  if (number - 1 >= 3 || !enter_last_field(at, end, nested_tag(number))) return false;
  const auto kind = static_cast<ListKind>(number);
  for (std::size_t size = 0; at != end; at += size) {
    if (!enter_field(at, end, nested_tag(first_field), size)) return false;
    if (kind == ListKind::floats && size % sizeof(float) != 0) return false;
    if (kind == ListKind::integers && !are_sound_varints(at, size)) return false;
  }
  return true;
}

[[gnu::noinline]] bool can_skip_feature(std::string_view name, const std::byte* at,
                                        const std::byte* end) {
  return is_sound_name(name) && enter_last_field(at, end, nested_tag(feature_field)) &&
         is_usual_feature(at, end);
}

bool can_skip_steps(const std::byte* at, const std::byte* end) {
  for (std::size_t size = 0; at != end; at += size) {
    if (!enter_field(at, end, nested_tag(first_field), size) || !is_usual_feature(at, at + size)) {
      return false;
    }
  }
  return true;
}

// Reads the contents of a FeatureList, a row for each step.
bool read_usual_steps(const std::byte* next, const std::byte* end, const std::byte* readable,
                      BatchColumn& column) {
  const unsigned list_tag = nested_tag(static_cast<std::uint32_t>(column.kind));
  while (next != end) {
    const std::byte* const step = next;
    const std::byte* at = next;
    std::size_t size = 0;
    if (!enter_field(at, end, nested_tag(first_field), size)) return false;
    next = at + size;
    // Every value takes a byte at least.
    if (!column.make_room_for_step(column.is_ragged() ? size : std::min(size, column.row_size))) {
      return false;
    }
    if (size < column.row_size && !column.wanted->serialized) return false;
    if (read_lone_number<first_field>(step, next, readable, column)) continue;
    if (at == next && column.is_ragged()) {
      column.end_row(0);
    } else if (!enter_last_field(at, next, list_tag) || !read_usual_list(at, next, column)) {
      return false;
    }
  }
  return true;
}

// The contents of the two maps of a SequenceExample. Either may be absent.
struct UsualMaps {
  Bytes features;
  Bytes feature_lists;
};

[[gnu::always_inline]] inline bool find_usual_maps(Bytes example, UsualMaps& maps) {
  const std::byte* at = example.data();
  const std::byte* const end = at + example.size();
  if (example.size() > max_message_size) return false;
  if (at != end && static_cast<unsigned>(*at) == nested_tag(first_field)) {
    std::size_t size = 0;
    if (!enter_field(at, end, nested_tag(first_field), size)) return false;
    maps.features = {at, size};
    at += size;
  }
  if (at == end) return true;
  if (!enter_last_field(at, end, nested_tag(feature_lists_field))) return false;
  maps.feature_lists = {at, end};
  return true;
}

// Passes the start of a map's entry, up to its value. `next` goes to the entry after it.
[[gnu::always_inline]] inline bool enter_entry(const std::byte*& at, const std::byte*& next,
                                               const std::byte* last, std::string_view& name) {
  std::size_t size = 0;
  if (!enter_field(at, last, nested_tag(first_field), size)) return false;
  next = at + size;
  if (!enter_field(at, next, nested_tag(first_field), size)) return false;
  name = {reinterpret_cast<const char*>(at), size};
  at += size;
  return true;
}

}  // namespace

std::optional<std::size_t> read_usual_example(Bytes example, std::size_t row,
                                              const FeatureTable& table, BatchColumn* columns) {
  UsualMaps maps;
  if (!find_usual_maps(example, maps)) return std::nullopt;
  const std::byte* next = maps.features.data();
  const std::byte* const last = next + maps.features.size();
  std::size_t found = 0;
  while (next != last) {
    const std::byte* at = next;
    std::string_view name;
    if (!enter_entry(at, next, last, name)) return std::nullopt;
    const std::uint32_t index = table.find(name);
    if (index == FeatureTable::absent) {
      if (!can_skip_feature(name, at, next)) return std::nullopt;
      continue;
    }
    BatchColumn& column = columns[index];
    if (column.rows != row) return std::nullopt;
    if (!read_lone_number<feature_field>(at, next, last, column)) {
      if (!enter_last_field(at, next, nested_tag(feature_field))) return std::nullopt;
      if (at == next && !column.wanted->needs_list) continue;  // It counts as absent.
      if (!enter_last_field(at, next, nested_tag(static_cast<std::uint32_t>(column.kind))) ||
          !read_usual_list(at, next, column)) {
        return std::nullopt;
      }
    }
    ++found;
  }
  return found;
}

std::optional<std::size_t> read_usual_feature_lists(Bytes example, std::size_t row,
                                                    const FeatureTable& table,
                                                    BatchColumn* columns) {
  UsualMaps maps;
  if (!find_usual_maps(example, maps)) return std::nullopt;
  const std::byte* next = maps.feature_lists.data();
  const std::byte* const last = next + maps.feature_lists.size();
  std::size_t found = 0;
  while (next != last) {
    const std::byte* at = next;
    std::string_view name;
    if (!enter_entry(at, next, last, name) ||
        !enter_last_field(at, next, nested_tag(feature_field))) {
      return std::nullopt;
    }
    const std::uint32_t index = table.find(name);
    if (index == FeatureTable::absent) {
      if (!is_sound_name(name) || !can_skip_steps(at, next)) return std::nullopt;
      continue;
    }
    BatchColumn& column = columns[index];
    if (column.sequences != row || !read_usual_steps(at, next, last, column)) return std::nullopt;
    column.end_sequence();
    ++found;
  }
  return found;
}

}  // namespace tensorwire::detail::codec
