add_subdirectory(simd)
