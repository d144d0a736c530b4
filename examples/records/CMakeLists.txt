tensorwire_example(write_warmup tensorwire::records)
add_test(NAME examples.write_warmup
  COMMAND write_warmup tf_serving_warmup_requests ranker tokens ${samples}/tokens.pb)
if(TENSORWIRE_INTEROP_PYTHON AND COMMAND tensorwire_interop_test)
  tensorwire_interop_test(warmup write_warmup)
  set_tests_properties(interop.warmup PROPERTIES
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/interop)
endif()

set(samples ${CMAKE_CURRENT_SOURCE_DIR}/data)
tensorwire_checked_example(score_examples
  ${samples}/clicks.tfrecord.gz ${samples}/count_weights.pb ${samples}/id_weights.pb)
target_link_libraries(score_examples PRIVATE tensorwire::records)
