add_library(number_messages STATIC)
tensorwire_compile_schemas(number_messages SCHEMAS numbers2 numbers3)
target_compile_options(number_messages PRIVATE -O0)

# Judges the parsers by generic protobuf, for the tests and the fuzzers alike.
add_library(records_reference STATIC example_reference.cc field_reference.cc
  sequence_reference.cc)
target_compile_options(records_reference PRIVATE -Wall -Wextra $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_include_directories(records_reference
  PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(records_reference
  PUBLIC tensorwire::protobuf tensorwire::protos tensorwire::records number_messages ZLIB::ZLIB
    Snappy::snappy)

tensorwire_test_program(records_tests
  SOURCES ../codec/main.cc conformance_test.cc example_reader_test.cc example_test.cc
    field_test.cc packed_test.cc record_writer_test.cc records_test.cc sequence_test.cc
  LIBRARIES records_reference)
if(TARGET tensorwire::eigen)
  target_sources(records_tests PRIVATE field_eigen_test.cc)
  target_link_libraries(records_tests PRIVATE tensorwire::eigen)
endif()

if(TARGET tensorwire::weights)
  tensorwire_test_program(zip_member_tests SOURCES zip_member_test.cc
    LIBRARIES records_reference tensorwire::weights)
  add_test(NAME records.zip_member COMMAND zip_member_tests)
endif()

# Every set that the codec's tests run on.
get_directory_property(kernel_sets DIRECTORY ../codec DEFINITION kernel_sets)
foreach(kernels IN LISTS kernel_sets)
  add_test(NAME records.${kernels} COMMAND records_tests --gtest_filter=-RecordCorpus.*)
  add_test(NAME records.corpus.${kernels} COMMAND records_tests --gtest_filter=RecordCorpus.*)
  set_tests_properties(records.${kernels} records.corpus.${kernels} PROPERTIES TIMEOUT 600
    ENVIRONMENT TENSORWIRE_KERNELS=${kernels}
    SKIP_REGULAR_EXPRESSION "this CPU cannot run;no corpus at")
endforeach()

tensorwire_fuzz_targets(NAMES example field packed records sequence serialized snappy
  SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_targets.cc LIBRARIES records_reference)
