tensorwire_test_program(tensorwire_simd_tests
  SOURCES bytes_test.cc crc32c_test.cc dispatch_test.cc floats_test.cc integers_test.cc statistics_test.cc transpose_test.cc
    varint_test.cc
  LIBRARIES tensorwire_simd)
target_include_directories(tensorwire_simd_tests PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
add_test(NAME simd COMMAND tensorwire_simd_tests)

# The choice is made once per process, so each way of forcing it needs a run of its own.
foreach(forced scalar sse4.2 no-such-set)
  add_test(NAME simd.forced.${forced} COMMAND tensorwire_simd_tests --gtest_filter=Dispatch.*)
  set_tests_properties(simd.forced.${forced} PROPERTIES ENVIRONMENT TENSORWIRE_KERNELS=${forced})
endforeach()
