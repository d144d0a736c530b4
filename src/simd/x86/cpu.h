#pragma once

#include <cpuid.h>

// xsimd's own detection is not used: version 8 does not ask whether the system saves AVX state.
namespace tensorwire::simd::x86 {

static inline bool has_ecx_bit(unsigned leaf, unsigned bit) {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit) != 0;
}

static inline bool can_run_sse42() {
  __builtin_cpu_init();  // A static initializer may get here before the runtime's own.
  return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
}

static inline bool can_run_avx2() {
  return can_run_sse42() && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && has_ecx_bit(1, bit_F16C) &&
         has_ecx_bit(0x80000001, bit_LZCNT);
}

// These ask too whether the system saves the mask registers and the wide ones.
static inline bool can_run_avx512() {
  return can_run_avx2() && __builtin_cpu_supports("avx512f") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
         __builtin_cpu_supports("avx512ifma");
}

static inline bool can_fold_crc() {
  return can_run_avx2() && __builtin_cpu_supports("pclmul") && __builtin_cpu_supports("vpclmulqdq");
}

}  // namespace tensorwire::simd::x86
