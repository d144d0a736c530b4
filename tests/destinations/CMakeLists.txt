tensorwire_test_program(destination_tests
  SOURCES destination_test.cc parts_test.cc
  LIBRARIES tensorwire::eigen)
if(TARGET tensorwire::protos)
  target_sources(destination_tests PRIVATE request_test.cc)
  target_link_libraries(destination_tests PRIVATE tensorwire::protobuf tensorwire::protos)
endif()
# These headers compile in users' programs, so they are held to the source's warnings.
tensorwire_source_target(destination_tests)
add_test(NAME destinations COMMAND destination_tests)
