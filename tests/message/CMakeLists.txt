tensorwire_test_program(message_tests
  SOURCES address_space_test.cc corpus_test.cc differential_test.cc graph_types_test.cc
    kept_memory_test.cc parse_test.cc requests_test.cc serialize_test.cc
    tensor_differential_test.cc tensor_set_test.cc
  LIBRARIES protobuf_reference)

add_test(NAME message COMMAND message_tests --gtest_filter=-*OutsideCorpus.*:OnnxBackendData.*)
add_test(NAME message.corpus COMMAND message_tests --gtest_filter=*OutsideCorpus.*)
add_test(NAME message.onnx_backend COMMAND message_tests --gtest_filter=OnnxBackendData.*)
set_tests_properties(message.corpus message.onnx_backend PROPERTIES
  SKIP_REGULAR_EXPRESSION "corpus is absent;is not installed")

add_test(NAME message.lite COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
  "-I$<JOIN:$<FILTER:$<TARGET_PROPERTY:message_tests,INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>,;-I>"
  ${CMAKE_CURRENT_SOURCE_DIR}/lite_message.cc COMMAND_EXPAND_LISTS)
set_tests_properties(message.lite PROPERTIES PASS_REGULAR_EXPRESSION "Use the shipped class")
