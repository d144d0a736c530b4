tensorwire_test_program(differential_tests
  SOURCES tensor_test.cc ../support/reference_tensor.cc
  LIBRARIES tensorwire::core tensorwire::protos)
add_test(NAME differential.tensors COMMAND differential_tests --gtest_filter=-OnnxBackendData.*)
add_test(NAME differential.onnx_backend COMMAND differential_tests --gtest_filter=OnnxBackendData.*)
set_tests_properties(differential.onnx_backend PROPERTIES SKIP_REGULAR_EXPRESSION "not installed")
