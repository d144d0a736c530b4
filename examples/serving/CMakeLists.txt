foreach(name IN ITEMS predict_client predict_server infer_client infer_server batching_server)
  tensorwire_example(${name} tensorwire::grpc)
endforeach()

function(tensorwire_serving_check name server client)
  add_test(NAME examples.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/examples/check_predict
    $<TARGET_FILE:${server}> $<TARGET_FILE:${client}>)
  set_tests_properties(examples.${name} PROPERTIES TIMEOUT 120)
endfunction()

tensorwire_serving_check(predict predict_server predict_client)
tensorwire_serving_check(infer infer_server infer_client)
tensorwire_serving_check(batching batching_server infer_client)

if(TENSORWIRE_INTEROP_PYTHON AND COMMAND tensorwire_interop_test)
  tensorwire_interop_test(tritonclient infer_server)
  tensorwire_interop_test(batching batching_server)
  tensorwire_interop_test(burst predict_server)
  set_tests_properties(interop.tritonclient interop.batching interop.burst PROPERTIES
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/interop)
endif()
