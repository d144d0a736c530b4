tensorwire_example(predict_client tensorwire::grpc)
tensorwire_example(predict_server tensorwire::grpc)
add_test(NAME examples.predict COMMAND ${PROJECT_SOURCE_DIR}/tests/examples/check_predict
  $<TARGET_FILE:predict_server> $<TARGET_FILE:predict_client>)
set_tests_properties(examples.predict PROPERTIES TIMEOUT 120)
