#include <cstring>

#include "codec/elements/string_table.h"
#include "codec/tensor_proto/decode/fill.h"
#include "codec/tensor_proto/decode/short_strings.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

// Copies in fixed steps, past the string's end: the next string overwrites the excess.
void add_short_strings(Reader& in, const Plan& plan, StringTable& table) {
  constexpr std::size_t step = 48;
  if (table.capacity <= short_string_size) return;
  const std::size_t last_start = table.capacity - (short_string_size + 1);
  std::byte* const chars = table.chars;
  std::size_t* offset = table.offsets + table.count;
  const std::size_t* const last_offset = table.offsets + plan.count;
  std::size_t used = table.used();

  in.advance(for_each_short_string(
      in.buffered(), plan.field, [&](const std::byte* from, std::size_t size) {
        if (offset == last_offset || used > last_start) return false;
        std::memcpy(chars + used, from, step);
        if (size > step)
          std::memcpy(chars + used + step, from + step, short_string_size + 1 - step);
        used += size;
        *++offset = used;
        return true;
      }));
  table.count = static_cast<std::size_t>(offset - table.offsets);
}

Status add_typed_strings(const Plan& plan, StringTable& table) {
  for (Reader in : plan.wire.pieces) {
    while (!in.empty() && table.count < plan.count) {
      Field field;
      TW_TRY(read_field(in, field, plan.wire.depth_left));
      if (!field.is(plan.field, WireType::bytes)) continue;
      const std::size_t size = field.value.size();
      // Only input that changes while it is read, such as a mapped file, can outgrow its scan.
      if (size > table.capacity - table.used()) {
        return fail(ErrorCode::malformed, field.offset, "the input changed while it was read");
      }
      field.value.copy_to(table.add(size));
      add_short_strings(in, plan, table);
    }
  }
  return {};
}

void repeat_last_string(const Plan& plan, StringTable& table) {
  const std::size_t start = table.count == 0 ? 0 : table.offsets[table.count - 1];
  const std::size_t size = std::min<std::size_t>(table.used() - start, plan.runs.last_size);
  while (table.count < plan.count && size <= table.capacity - table.used()) {
    std::memcpy(table.add(size), table.chars + start, size);
  }
  while (table.count < plan.count) table.add(0);
}

// All the lengths come first, then all the characters.
Status add_raw_strings(const Plan& plan, StringTable& table) {
  Reader in = plan.runs.first;
  while (table.count < plan.count) {
    const std::size_t offset = in.offset();
    std::uint64_t size = 0;
    if (!in.read_varint(size, max_varint32_size)) {
      return fail(ErrorCode::invalid_tensor, offset, "expected the length of string ", table.count,
                  " in ", plan.field_rule().name, ", found a varint that is cut off or too long");
    }
    table.offsets[table.count + 1] = table.used() + static_cast<std::uint32_t>(size);
    ++table.count;
  }
  if (table.used() != in.size()) {
    return fail(ErrorCode::invalid_tensor, in.offset(), "expected ", table.used(),
                " bytes of strings in ", plan.field_rule().name, ", found ", in.size());
  }
  in.copy_to(table.chars);
  return {};
}

}  // namespace

Status fill_strings(const Plan& plan, std::byte* out, Filled& filled) {
  StringTable table(out, plan.count, plan.memory_size() - string_table_size(plan.count));
  if (plan.count != 0) TW_TRY((plan.is_raw() ? add_raw_strings : add_typed_strings)(plan, table));
  filled.repeated = table.count < plan.count;
  repeat_last_string(plan, table);
  filled.bytes = table.bytes();
  filled.offsets = table.offsets;
  return {};
}

}  // namespace tensorwire::detail::codec
