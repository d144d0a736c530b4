#include <array>
#include <cstdlib>
#include <string_view>

#include "simd/kernels.h"
#include "simd/sets.h"
#include "tensorwire/kernels.h"

#if defined(__x86_64__)
#include "simd/x86/cpu.h"
#endif

namespace tensorwire::simd {
namespace {

struct RunnableSets {
  std::array<const Kernels*, 3> sets{};
  std::size_t count = 0;

  void add(const Kernels& set) { sets[count++] = &set; }
};

RunnableSets detect() {
  RunnableSets runnable;
#if defined(__x86_64__)
  if (x86::can_run_avx2()) runnable.add(avx2_kernels);
  if (x86::can_run_sse42()) runnable.add(sse42_kernels);
#elif defined(__aarch64__)
  runnable.add(neon_kernels);
#endif
  runnable.add(scalar_kernels);
  return runnable;
}

const Kernels& choose() {
  if (const char* wanted = std::getenv("TENSORWIRE_KERNELS")) {
    for (const Kernels* set : available()) {
      if (std::string_view(wanted) == set->name) return *set;
    }
  }
  return *available().front();
}

}  // namespace

std::span<const Kernels* const> available() {
  static const RunnableSets runnable = detect();
  return {runnable.sets.data(), runnable.count};
}

const Kernels& active() {
  static const Kernels& chosen = choose();
  return chosen;
}

}  // namespace tensorwire::simd

namespace tensorwire {

std::string_view active_kernels() { return simd::active().name; }

std::vector<std::string_view> available_kernels() {
  std::vector<std::string_view> names;
  for (const simd::Kernels* set : simd::available()) names.emplace_back(set->name);
  return names;
}

}  // namespace tensorwire
