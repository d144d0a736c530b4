include(CheckCXXSymbolExists)

add_library(tensorwire_simd OBJECT dispatch.cc scalar/kernels.cc)
tensorwire_library_code(tensorwire_simd)
target_include_directories(tensorwire_simd SYSTEM PRIVATE ${tensorwire_xsimd_includes})
# A fused multiply-add would round differently from one set to the next.
target_compile_options(tensorwire_simd PRIVATE -ffp-contract=off)
# Each set is its own translation unit, with its own -m flags.
set_target_properties(tensorwire_simd PROPERTIES UNITY_BUILD OFF)

# The compiler is asked, as CMAKE_SYSTEM_PROCESSOR has many spellings and ignores -m32.
check_cxx_symbol_exists(__x86_64__ "" TENSORWIRE_TARGET_X86_64)
check_cxx_symbol_exists(__aarch64__ "" TENSORWIRE_TARGET_AARCH64)

if(TENSORWIRE_TARGET_X86_64)
  target_sources(tensorwire_simd PRIVATE
    tables.cc sse42/kernels.cc avx2/kernels.cc avx512/kernels.cc
    x86/crc32c.cc x86/crc_folding.cc)
  set_source_files_properties(sse42/kernels.cc x86/crc32c.cc PROPERTIES COMPILE_OPTIONS
    "-msse4.2;-mpopcnt")
  set_source_files_properties(x86/crc_folding.cc PROPERTIES COMPILE_OPTIONS
    "-mavx2;-mpclmul;-mvpclmulqdq")
  set(avx2_options -mavx2 -mbmi -mbmi2 -mf16c -mlzcnt -mpopcnt)
  set_source_files_properties(avx2/kernels.cc PROPERTIES COMPILE_OPTIONS "${avx2_options}")
  # No kernel uses IFMA, but xsimd insists on it beside VBMI.
  set(avx512_options ${avx2_options}
    -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl -mavx512ifma -mavx512vbmi -mavx512vbmi2)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 warns about the undefined operand in its own intrinsics.
    list(APPEND avx512_options -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  set_source_files_properties(avx512/kernels.cc PROPERTIES COMPILE_OPTIONS "${avx512_options}")
elseif(TENSORWIRE_TARGET_AARCH64)
  target_sources(tensorwire_simd PRIVATE tables.cc neon/kernels.cc neon/crc32c.cc)
  set_source_files_properties(neon/crc32c.cc PROPERTIES COMPILE_OPTIONS "-march=armv8-a+crc")
endif()
