add_library(other_tensorflow_library STATIC)
tensorwire_compile_schemas(other_tensorflow_library SCHEMAS tensorflow/core/framework/tensor)
target_compile_options(other_tensorflow_library PRIVATE -O0)

tensorwire_test_program(protos_tests
  SOURCES coexistence_test.cc infer_find_test.cc schema_test.cc
  LIBRARIES tensorwire::protobuf tensorwire::protos other_tensorflow_library)
add_test(NAME protos.coexistence COMMAND protos_tests --gtest_filter=Coexistence.*)
add_test(NAME protos.schemas COMMAND protos_tests --gtest_filter=Shipped/*)
set_tests_properties(protos.schemas PROPERTIES SKIP_REGULAR_EXPRESSION "no upstream descriptors")
add_test(NAME protos.infer COMMAND protos_tests --gtest_filter=InferFind.*)
add_test(NAME protos.infer_corpus COMMAND protos_tests --gtest_filter=InferCorpus.*)
set_tests_properties(protos.infer_corpus PROPERTIES SKIP_REGULAR_EXPRESSION "no corpus at")
