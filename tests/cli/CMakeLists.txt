tensorwire_test_program(cli_tests
  SOURCES command.cc conformance_test.cc convert_test.cc defaults_test.cc extract_test.cc
    faults_test.cc input_test.cc listing_test.cc models_test.cc parts_test.cc
    records_test.cc update_test.cc usage_test.cc
  LIBRARIES tensorwire::weights tensorwire::records protobuf::libprotobuf)
add_dependencies(cli_tests tensorwire_cli)
target_compile_definitions(cli_tests PRIVATE CLI_PROGRAM="$<TARGET_FILE:tensorwire_cli>")

add_test(NAME cli COMMAND cli_tests --gtest_filter=-*Corpus.*)
foreach(type_from Detection ShippedSchema DescriptorSet)
  foreach(corpus Tensor Message)
    set(test cli.${corpus}Corpus.${type_from})
    add_test(NAME ${test} COMMAND cli_tests --gtest_filter=*${corpus}Corpus.*/${type_from})
    set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
    # Each starts hundreds of processes, so slow builds run only the kind that covers most code.
    if(NOT type_from STREQUAL Detection)
      set_tests_properties(${test} PROPERTIES LABELS exhaustive)
    endif()
  endforeach()
endforeach()
foreach(corpus StreamCorpus LargeDefaultsCorpus)
  add_test(NAME cli.${corpus} COMMAND cli_tests --gtest_filter=${corpus}.*)
  set_tests_properties(cli.${corpus} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED" LABELS exhaustive)
endforeach()

find_package(Python3 3.11 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME cli.manual COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_manual.py
    $<TARGET_FILE:tensorwire_cli>)
endif()
