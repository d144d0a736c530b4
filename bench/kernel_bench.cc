#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "race.h"
#include "simd/kernels.h"

namespace tensorwire::bench {
namespace {

std::vector<std::byte> random_bytes(std::size_t size) {
  std::minstd_rand random(1);
  std::vector<std::byte> bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

Contender copy_of(const std::vector<std::byte>& in, std::vector<std::byte>& out,
                  std::size_t piece) {
  return {"memcpy",
          [&in, &out, piece](std::size_t shift) {
            for (std::size_t i = 0; i < in.size(); i += piece) {
              std::memcpy(&out[shift + i], &in[i], piece);
            }
          },
          [&] { require(std::equal(in.begin(), in.end(), out.begin()), "the copy differs"); }};
}

// 256 KiB in the cache, as pieces that each have a checksum of their own.
void checksum_row(Race& race, std::size_t piece) {
  const std::vector<std::byte> in = random_bytes(std::size_t{256} << 10);
  std::vector<std::byte> out(in.size() + max_shift);
  const auto sum_with = [&](const simd::Kernels& kernels) {
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i < in.size(); i += piece) sum += kernels.crc32c(0, &in[i], piece);
    return sum;
  };
  std::uint32_t sum = 0;
  race.expect_nothing("memcpy");
  race.run({{"ours", [&](std::size_t) { sum = sum_with(simd::active()); },
             [&] { require(sum == sum_with(*simd::available().back()), "the checksums differ"); }},
            copy_of(in, out, piece)},
           in.size() / piece);
}

void transpose_row(Race& race, std::size_t kind, std::size_t rows, std::size_t columns) {
  const std::vector<std::byte> in = random_bytes(rows * columns << kind);
  std::vector<std::byte> out(in.size() + max_shift);
  const auto move_with = [&](const simd::Kernels& kernels, std::byte* to) {
    kernels.transpose[kind](in.data(), static_cast<std::ptrdiff_t>(columns << kind), rows, columns,
                            to, static_cast<std::ptrdiff_t>(rows << kind));
  };
  const auto verify = [&] {
    std::vector<std::byte> expected(in.size());
    move_with(*simd::available().back(), expected.data());
    require(std::equal(expected.begin(), expected.end(), out.begin()), "the elements differ");
  };
  race.expect_nothing("memcpy");
  race.run({{"ours", [&](std::size_t shift) { move_with(simd::active(), &out[shift]); }, verify},
            copy_of(in, out, in.size())});
}

void add_kernel_rows() {
  for (const std::size_t piece : {8U, 1024U, 262144U}) {
    add_row("kernels/CRC-32C/" + std::to_string(piece) + " bytes", 40,
            [=](Race& race) { checksum_row(race, piece); });
  }
  for (std::size_t kind = 0; kind < 4; ++kind) {
    for (const auto& [rows, columns] : {std::pair(1024U, 1024U), {65536U, 3U}, {3U, 65536U}}) {
      add_row("kernels/transpose/" + std::to_string(rows) + "x" + std::to_string(columns) + "@" +
                  std::to_string(1 << kind) + "-byte elements",
              10, [=, rows = rows, columns = columns](Race& race) {
                transpose_row(race, kind, rows, columns);
              });
    }
  }
}

}  // namespace
}  // namespace tensorwire::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  tensorwire::bench::add_kernel_rows();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
