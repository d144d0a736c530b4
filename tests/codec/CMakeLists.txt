tensorwire_test_program(codec_tests
  SOURCES conformance_test.cc convert_test.cc decode_test.cc encode_test.cc main.cc memory_test.cc
    narrowing_test.cc onnx_test.cc statistics_test.cc usual_form_test.cc
  LIBRARIES tensorwire::core)
target_include_directories(codec_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(kernel_sets neon scalar)
else()
  set(kernel_sets avx512 avx2 sse4.2 scalar)
endif()
foreach(kernels IN LISTS kernel_sets)
  add_test(NAME codec.${kernels} COMMAND codec_tests)
  set_tests_properties(codec.${kernels} PROPERTIES
    ENVIRONMENT TENSORWIRE_KERNELS=${kernels} SKIP_REGULAR_EXPRESSION "this CPU cannot run")
endforeach()
