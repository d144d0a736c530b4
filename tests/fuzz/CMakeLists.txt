add_library(fuzz_targets STATIC kernels_target.cc targets.cc)
target_compile_options(fuzz_targets PRIVATE -Wall -Wextra $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_targets PUBLIC protobuf_reference
  PRIVATE $<TARGET_NAME_IF_EXISTS:tensorwire_internals>)

# Any compiler can run the targets on fixed inputs.
target_sources(message_tests PRIVATE replay_test.cc)
target_link_libraries(message_tests PRIVATE fuzz_targets)

if(NOT TENSORWIRE_BUILD_FUZZERS)
  return()
endif()
add_executable(fuzzer libfuzzer.cc)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
foreach(target tensorflow onnx message kernels slices npy)
  add_test(NAME fuzz.${target} COMMAND fuzzer --target=${target} -seed=1 -runs=3000 -max_len=1024)
  set_tests_properties(fuzz.${target} PROPERTIES LABELS fuzz)
endforeach()
