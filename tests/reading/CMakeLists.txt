tensorwire_test_program(reading_tests
  SOURCES defaults_test.cc own_schema_test.cc parts_test.cc released_test.cc sources_test.cc
    torch_test.cc
  LIBRARIES tensorwire::weights tensorwire::records tensorwire::protos)
target_include_directories(reading_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_test(NAME reading COMMAND reading_tests)

# Its target is among those of tests/weights.
tensorwire_fuzz_targets(NAMES torch)
tensorwire_fuzz_targets(NAMES large RUNS 200 SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/large_fuzz_target.cc)
