tensorwire_test_program(weights_tests
  SOURCES conformance_test.cc faults_test.cc large_test.cc read_test.cc save_test.cc
  LIBRARIES tensorwire::weights tensorwire::eigen)
target_include_directories(weights_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_test(NAME weights COMMAND weights_tests --gtest_filter=-*Outside*:Huge*)
add_test(NAME weights.corpus COMMAND weights_tests --gtest_filter=*Outside*)
set_tests_properties(weights.corpus PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
add_test(NAME weights.huge COMMAND weights_tests --gtest_filter=Huge*)
set_tests_properties(weights.huge PROPERTIES LABELS exhaustive)

# A program of its own, since it takes the place of the C library's system calls.
tensorwire_test_program(update_tests
  SOURCES system_calls.cc update_faults_test.cc update_graph_test.cc update_test.cc
  LIBRARIES tensorwire::weights tensorwire::protos ${CMAKE_DL_LIBS})
set_source_files_properties(system_calls.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-sanitize=all)
set_target_properties(update_tests PROPERTIES ENABLE_EXPORTS ON)
add_test(NAME weights.update COMMAND update_tests --gtest_filter=-*Outside*:Huge*:*Sabotaged*)
add_test(NAME weights.update.fails COMMAND update_tests --gtest_filter=*Sabotaged*/fails)
add_test(NAME weights.update.crashes COMMAND update_tests --gtest_filter=*Sabotaged*:-*/fails)
set_tests_properties(weights.update.crashes PROPERTIES LABELS exhaustive)
add_test(NAME weights.update.corpus COMMAND update_tests --gtest_filter=*Outside*)
set_tests_properties(weights.update.corpus PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
add_test(NAME weights.update.huge COMMAND update_tests --gtest_filter=Huge*)
set_tests_properties(weights.update.huge PROPERTIES LABELS exhaustive)

target_compile_definitions(fuzz_targets PRIVATE TENSORWIRE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
tensorwire_fuzz_targets(NAMES safetensors npz checkpoint model
  SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_targets.cc LIBRARIES tensorwire::weights)
