#pragma once

#include <bit>

/// Marks what a shared build exports.
#define TENSORWIRE_API __attribute__((visibility("default")))

static_assert(std::endian::native == std::endian::little,
              "tensorwire supports little-endian CPUs only: it maps wire bytes as elements");
static_assert(sizeof(void*) == 8, "tensorwire supports 64-bit CPUs only");
