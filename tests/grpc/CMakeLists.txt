tensorwire_test_program(grpc_tests
  SOURCES adapter_test.cc endurance_test.cc generated_stubs_test.cc named_tensors_test.cc
    predict_test.cc predict_wire_test.cc
  LIBRARIES tensorwire::grpc tensorwire::eigen tensorwire_predict_stubs)
add_test(NAME grpc COMMAND grpc_tests)
set_tests_properties(grpc PROPERTIES TIMEOUT 600)
