if(NOT TARGET tensorwire::tensorwire)
  message(STATUS "Not building the examples, which need Eigen and protobuf")
  return()
endif()

set(samples ${CMAKE_CURRENT_SOURCE_DIR}/data)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(tensorwire_example name)
  add_executable(${name} ${name}.cc)
  tensorwire_source_target(${name})
  target_link_libraries(${name} PRIVATE tensorwire::tensorwire tensorwire::protos ${ARGN})
endfunction()

# An example that, given these arguments, must print what TensorFlow or NumPy put in data/<name>.txt.
function(tensorwire_checked_example name)
  tensorwire_example(${name})
  add_test(NAME examples.${name} COMMAND ${CMAKE_COMMAND} -DEXPECTED=${samples}/${name}.txt
    "-DRUN=$<TARGET_FILE:${name}>;${ARGN}" -P ${PROJECT_SOURCE_DIR}/tests/examples/check_output.cmake)
endfunction()

if(TARGET tensorwire::weights)
  tensorwire_example(demo tensorwire::weights)
  target_compile_definitions(demo PRIVATE
    SAMPLES="${samples}" DEFAULT_OUTPUT="${CMAKE_CURRENT_BINARY_DIR}/scores.pb")
  # It compares its own results, and fails if they differ.
  add_test(NAME examples.demo COMMAND demo)

  tensorwire_example(fit_head tensorwire::weights)
  target_compile_definitions(fit_head PRIVATE
    SAMPLES="${samples}" DEFAULT_OUTPUT="${CMAKE_CURRENT_BINARY_DIR}/fitted_model")
  add_test(NAME examples.fit_head COMMAND fit_head)
endif()

tensorwire_checked_example(dense_layer
  ${samples}/frozen_graph.pb dense/kernel dense/bias ${samples}/features.pb)
tensorwire_checked_example(shrink_weights ${samples}/frozen_graph.pb half_weights)
tensorwire_checked_example(request_stream ${samples}/requests.bin)

if(TARGET tensorwire::records)
  add_subdirectory(records)
endif()
if(TARGET tensorwire::grpc)
  add_subdirectory(serving)
endif()
