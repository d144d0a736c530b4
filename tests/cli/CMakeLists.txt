tensorwire_test_program(cli_tests
  SOURCES command.cc conformance_test.cc convert_test.cc extract_test.cc input_test.cc
    listing_test.cc usage_test.cc
  LIBRARIES tensorwire::core protobuf::libprotobuf)
add_dependencies(cli_tests tensorwire_cli)
target_compile_definitions(cli_tests PRIVATE
  CLI_PROGRAM="$<TARGET_FILE:tensorwire_cli>" PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")

add_test(NAME cli COMMAND cli_tests --gtest_filter=-*Corpus.*)
add_test(NAME cli.tensors COMMAND cli_tests --gtest_filter=*TensorCorpus.*)
add_test(NAME cli.messages COMMAND cli_tests --gtest_filter=*MessageCorpus.*)
set_tests_properties(cli.messages PROPERTIES SKIP_REGULAR_EXPRESSION "no corpus at")
