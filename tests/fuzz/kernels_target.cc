#include <cmath>
#include <random>
#include <span>

#include "fuzz/targets.h"
#include "simd/kernels.h"
#include "support/wire.h"

namespace tensorwire::test {
namespace {

using Buffer = std::vector<std::byte>;  // of the exact size, so that ASan sees one byte too many

std::string text_of(const Buffer& bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes.data()), size};
}

std::string text_of(simd::Progress done) {
  return std::to_string(done.bytes) + ' ' + std::to_string(done.values) + ' ';
}

std::string conversions(const simd::Kernels& set, const Buffer& in) {
  std::string all;
  // The elements end where the input does.
  const auto run = [&](std::size_t from_size, std::size_t to_size, auto kernel, auto... more) {
    const std::size_t count = in.size() / from_size;
    Buffer out(count * to_size);
    all += kernel(in.data() + in.size() % from_size, count, out.data(), more...) ? '+' : '-';
    all += text_of(out, out.size());
  };
  constexpr std::size_t sizes[] = {2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8};
  for (std::size_t from = 0; from < simd::number_format_count; ++from) {
    for (std::size_t to = 0; to < simd::float_format_count; ++to) {
      if (from != to) run(sizes[from], sizes[to], set.to_floats[from][to]);
      if (from < simd::float_format_count) continue;
      const std::uint64_t span = ~std::uint64_t{0} >> (64 - 8 * sizes[from] + in.size() % 7);
      run(sizes[from], std::size_t{1} << to,
          set.resize_integers[from - simd::float_format_count][to],
          in.size() % 2 == 0 ? 0 : ~(span / 2), span);
    }
  }
  run(4, 4, set.round_floats, -32768.0F, 32767.0F);
  run(1, 2, [&](const std::byte* bytes, std::size_t count, std::byte* out) {
    set.widen_float8(
        bytes, count, out,
        {16, 0x3c00, {1, 0, 0, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, {0x7f, 0, 0, 0, 0xff}});
    return true;
  });
  return all;
}

std::string statistics(const simd::Kernels& set, const Buffer& in) {
  std::string all;
  for (const std::size_t size : {4U, 8U}) {
    const std::size_t count = in.size() / size;
    if (count == 0) continue;
    const std::byte* const numbers = in.data() + in.size() % size;
    all += std::to_string(set.largest_top(numbers, count, size));
    const simd::Spread spread = set.measure_spread[size / 8](numbers, count);
    if (std::isfinite(spread.sum))
      all += raw<double>({spread.min + 0.0, spread.max + 0.0, spread.sum});
    const simd::Distances found =
        set.find_distant[size / 8](numbers, numbers + size, count - 1, 1e-3, 0.5);
    all += std::to_string(found.count) + raw<double>({found.largest});
  }
  return all;
}

// All that one kernel set makes of the input.
std::string transcript(const simd::Kernels& set, const Buffer& in) {
  std::string all = text_of(set.count_varints(in.data(), in.size()));
  all += std::to_string(set.find_bad_bool(in.data(), in.size()));

  constexpr std::size_t target_sizes[] = {1, 2, 4, 8, 1};
  for (std::size_t target = 0; target < simd::varint_target_count; ++target) {
    for (const std::size_t capacity : {in.size(), in.size() / 3}) {
      Buffer out(capacity * target_sizes[target]);
      const auto done = set.decode_varints[target](in.data(), in.size(), out.data(), capacity);
      all += text_of(done) + text_of(out, done.values * target_sizes[target]);
    }
  }

  for (const std::size_t size : {1U, 2U}) {
    for (const std::size_t capacity : {in.size(), in.size() / 3}) {
      Buffer out(capacity * size);
      const auto done =
          set.decode_fitting_varints[size - 1](in.data(), in.size(), out.data(), capacity);
      all += text_of(done) + text_of(out, done.values * size);
    }
  }
  const std::size_t valid = set.count_varints(in.data(), in.size()).bytes;
  const Buffer varints(in.begin(), in.begin() + static_cast<std::ptrdiff_t>(valid));
  for (const unsigned bits : {2U, 4U, 8U, 16U, 32U})
    all += std::to_string(set.find_wide_varint(varints.data(), valid, bits));

  constexpr std::size_t source_sizes[] = {1, 1, 2, 2, 4, 4, 8};
  for (std::size_t source = 0; source < simd::varint_source_count; ++source) {
    const std::size_t count = in.size() / source_sizes[source];
    const std::byte* const elements = in.data() + in.size() % source_sizes[source];
    Buffer out(set.varints_size[source](elements, count));
    all += text_of(out, set.encode_varints[source](elements, count, out.data(), out.size()));
    all += std::to_string(out.size());
    Buffer roomy(simd::varints_room(count));
    all += text_of(roomy, set.encode_varints[source](elements, count, roomy.data(), roomy.size()));
  }

  all += conversions(set, in) + statistics(set, in);

  for (const simd::Copy copy : {set.copy, set.stream_copy}) {
    Buffer out(in.size());
    copy(in.data(), in.size(), out.data());
    all += text_of(out, out.size());
  }
  for (std::size_t size = 1; size <= std::min<std::size_t>(16, in.size()); size *= 2) {
    Buffer out(in.size() / size * size);
    set.fill(in.data(), size, out.data(), in.size() / size);
    all += text_of(out, out.size());
  }
  all += std::to_string(set.crc32c(static_cast<std::uint32_t>(in.size()), in.data(), in.size()));

  for (std::size_t kind = 0; kind < 4 && !in.empty(); ++kind) {
    const std::size_t size = std::size_t{1} << kind;
    const std::size_t columns = 1 + static_cast<std::size_t>(in.front()) % 40;
    const std::size_t rows = in.size() / (columns * size);
    Buffer out(rows * columns * size);
    set.transpose[kind](in.data() + (in.size() - out.size()),
                        static_cast<std::ptrdiff_t>(columns * size), rows, columns, out.data(),
                        static_cast<std::ptrdiff_t>(rows * size));
    all += text_of(out, out.size());
  }
  return all;
}

}  // namespace

std::string check_kernels(const std::string& input) {
  const auto bytes = std::as_bytes(std::span(input));
  const Buffer in(bytes.begin(), bytes.end());
  const auto sets = simd::available();
  const std::string expected = transcript(*sets.back(), in);
  for (const simd::Kernels* set : sets.first(sets.size() - 1)) {
    if (transcript(*set, in) != expected) return std::string(set->name) + " differs from scalar";
  }
  return "";
}

std::string generate_for_kernels(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const std::uint64_t fewest_dropped = random() % 64;
  const bool as_varints = random() % 2 == 0;
  const std::uint64_t spread = random() % 3 == 0 ? 1 : 64 - fewest_dropped;
  const bool has_negatives = random() % 3 == 0;
  std::string bytes;
  for (auto count = random() % 200; count > 0; --count) {
    std::uint64_t value =
        (random() | std::uint64_t{1} << 63) >> (fewest_dropped + random() % spread);
    if (has_negatives && random() % 4 == 0) value = ~value;
    bytes += as_varints ? varint(value) : raw<std::uint64_t>({value});
  }
  return bytes;
}

const FuzzRegistration kernels_target = {{"kernels", check_kernels, generate_for_kernels}};

}  // namespace tensorwire::test
