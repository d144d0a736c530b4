#pragma once

// Unlike #error, a missing header ends the compilation at once.
#if __cplusplus <= 201703L
#include "tensorwire needs C++20: compile with -std=c++20"
#endif

#include <bit>

/// Marks what a shared build exports.
#define TENSORWIRE_API __attribute__((visibility("default")))

static_assert(std::endian::native == std::endian::little,
              "tensorwire supports little-endian CPUs only: it maps wire bytes as elements");
static_assert(sizeof(void*) == 8, "tensorwire supports 64-bit CPUs only");
