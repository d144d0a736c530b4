#include <array>
#include <cstdlib>
#include <string_view>

#include "simd/kernels.h"
#include "simd/sets.h"
#include "tensorwire/kernels.h"

#if defined(__x86_64__)
#include "simd/x86/cpu.h"
#elif defined(__aarch64__)
#include "simd/neon/cpu.h"
#endif

namespace tensorwire::simd {
namespace {

// Holds copies of the tables, so that a set can take a kernel from elsewhere to suit this CPU.
class RunnableSets {
 public:
  RunnableSets() {
#if defined(__x86_64__)
    Kernels avx2 = avx2_kernels;
    if (x86::can_fold_crc()) avx2.crc32c = crc32c_by_folding;
    if (x86::can_run_avx512()) add(avx512_kernels(avx2));
    // With AVX-512, ISA-L has a wider kernel of its own.
    if (x86::can_fold_crc()) avx2.shorten_for_crc32 = shorten_for_crc32;
    if (x86::can_run_avx2()) add(avx2);
    if (x86::can_run_sse42()) add(sse42_kernels);
#elif defined(__aarch64__)
    Kernels neon = neon_kernels;
    if (!neon::has_crc_instruction()) neon.crc32c = scalar_kernels.crc32c;
    add(neon);
#endif
    add(scalar_kernels);
  }

  [[nodiscard]] std::span<const Kernels* const> list() const { return {list_.data(), count_}; }

 private:
  static constexpr std::size_t most_sets = 4;

  void add(const Kernels& set) {
    sets_[count_] = set;
    list_[count_] = &sets_[count_];
    ++count_;
  }

  std::array<Kernels, most_sets> sets_{};
  std::array<const Kernels*, most_sets> list_{};
  std::size_t count_ = 0;
};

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
  static const RunnableSets runnable;
  return runnable.list();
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
