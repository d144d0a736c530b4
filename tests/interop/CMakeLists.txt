set(TENSORWIRE_INTEROP_PYTHON "" CACHE FILEPATH
  "A Python with tensorflow, onnx, onnxruntime, safetensors, grpcio and tritonclient")

add_executable(interop_writer writer.cc)
target_link_libraries(interop_writer PRIVATE tensorwire::protobuf tensorwire::protos)
target_compile_options(interop_writer PRIVATE -Wall -Wextra -O0)

add_executable(interop_stubs write_stubs.cc)
target_link_libraries(interop_stubs PRIVATE tensorwire::protobuf tensorwire::protos)
target_compile_options(interop_stubs PRIVATE -Wall -Wextra -O0)

function(tensorwire_interop_test name program)
  add_test(NAME interop.${name}
    COMMAND ${TENSORWIRE_INTEROP_PYTHON} -B -m unittest --verbose test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(interop.${name} PROPERTIES
    LABELS interop TIMEOUT 600 ENVIRONMENT "PROGRAM=$<TARGET_FILE:${program}>")
endfunction()

if(TENSORWIRE_INTEROP_PYTHON)
  tensorwire_interop_test(readers interop_writer)
  tensorwire_interop_test(stubs interop_stubs)
  tensorwire_interop_test(weights tensorwire_cli)
  tensorwire_interop_test(grpcio predict_server)
endif()

if(TARGET tensorwire::records)
  add_executable(interop_examples rewrite_examples.cc)
  add_executable(interop_sequences parse_sequences.cc)
  foreach(program interop_examples interop_sequences)
    target_link_libraries(${program} PRIVATE tensorwire::records)
    target_compile_options(${program} PRIVATE -Wall -Wextra -O0)
  endforeach()
  if(TENSORWIRE_INTEROP_PYTHON)
    tensorwire_interop_test(examples interop_examples)
    tensorwire_interop_test(sequences interop_sequences)
  endif()
endif()

if(TARGET tensorwire::weights)
  add_executable(interop_update update_model.cc)
  target_link_libraries(interop_update PRIVATE tensorwire::weights)
  target_compile_options(interop_update PRIVATE -Wall -Wextra -O0)
  if(TENSORWIRE_INTEROP_PYTHON)
    foreach(name update_arrays update_onnx update_tensorflow)
      tensorwire_interop_test(${name} interop_update)
    endforeach()
  endif()
endif()
