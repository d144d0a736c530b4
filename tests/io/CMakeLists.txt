tensorwire_test_program(io_tests
  SOURCES load_test.cc npy_test.cc released_test.cc save_test.cc
  LIBRARIES tensorwire::core ${CMAKE_DL_LIBS})
target_compile_definitions(io_tests PRIVATE NPY_FILES="${PROJECT_SOURCE_DIR}/tests/data/npy")
add_test(NAME io COMMAND io_tests)
