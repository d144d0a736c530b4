#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "tensorwire/kernels.h"

// The program runs once for each kernel set, and must not pass on another than the one asked for.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (const char* forced = std::getenv("TENSORWIRE_KERNELS")) {
    const auto available = tensorwire::available_kernels();
    if (std::find(available.begin(), available.end(), forced) == available.end()) {
      std::cout << "Skipped: this CPU cannot run " << forced << '\n';
      return EXIT_SUCCESS;
    }
    if (tensorwire::active_kernels() != forced) {
      std::cout << "Asked for " << forced << ", but got " << tensorwire::active_kernels() << '\n';
      return EXIT_FAILURE;
    }
  }
  return RUN_ALL_TESTS();
}
