tensorwire_test_program(api_tests
  SOURCES lifetime_test.cc result_test.cc
  LIBRARIES tensorwire::core)
if(TARGET tensorwire::protobuf)
  target_sources(api_tests PRIVATE message_lifetime_test.cc)
  target_link_libraries(api_tests PRIVATE tensorwire::protobuf)
endif()
add_test(NAME api COMMAND api_tests)
