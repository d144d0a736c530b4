tensorwire_test_program(destination_tests
  SOURCES destination_test.cc parts_test.cc
  LIBRARIES tensorwire::eigen)
# These headers compile in users' programs, so they are held to the source's warnings.
tensorwire_source_target(destination_tests)
add_test(NAME destinations COMMAND destination_tests)
