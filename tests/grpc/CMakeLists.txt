tensorwire_test_program(grpc_tests
  SOURCES adapter_test.cc endurance_test.cc faults_test.cc generated_stubs_test.cc infer_test.cc
    memory_test.cc metadata_test.cc named_tensors_test.cc predict_test.cc predict_wire_test.cc
    service_options_test.cc
  LIBRARIES tensorwire::grpc tensorwire::eigen tensorwire_predict_stubs)
add_test(NAME grpc COMMAND grpc_tests --gtest_filter=-InferOutsideFiles.*)
add_test(NAME grpc.corpus COMMAND grpc_tests --gtest_filter=InferOutsideFiles.*)
set_tests_properties(grpc.corpus PROPERTIES SKIP_REGULAR_EXPRESSION "no corpus at")

# A program of its own, so that ThreadSanitizer's build needs no generated code.
tensorwire_test_program(grpc_concurrent_tests SOURCES concurrent_test.cc LIBRARIES tensorwire::grpc)
add_test(NAME grpc.concurrent COMMAND grpc_concurrent_tests)
set_tests_properties(grpc grpc.corpus grpc.concurrent PROPERTIES TIMEOUT 600)

tensorwire_fuzz_targets(NAMES infer predict
  SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_targets.cc LIBRARIES tensorwire::grpc)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  target_sources(grpc_concurrent_tests PRIVATE tsan_support.cc)
  set_source_files_properties(tsan_support.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_target_properties(grpc_concurrent_tests PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(grpc_concurrent_tests PRIVATE ${CMAKE_DL_LIBS})
endif()

# As for the library.
if(TARGET absl::synchronization AND NOT TENSORWIRE_ABSEIL_LINKS_IN_DEBUG)
  foreach(target IN ITEMS grpc_tests grpc_concurrent_tests tensorwire_predict_stubs)
    target_compile_definitions(${target} PRIVATE NDEBUG)
  endforeach()
endif()
