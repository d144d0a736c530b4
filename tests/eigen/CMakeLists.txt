tensorwire_test_program(eigen_tests
  SOURCES expression_test.cc lifetime_test.cc matrix_test.cc strided_test.cc tensor_test.cc
  LIBRARIES tensorwire::eigen)
# These headers compile in users' programs, so they are held to the source's warnings.
tensorwire_source_target(eigen_tests)
add_test(NAME eigen COMMAND eigen_tests)
