# Objects, because nothing refers to a file's FuzzRegistration, and an archive would drop it.
add_library(fuzz_targets OBJECT)
target_compile_options(fuzz_targets PRIVATE -Wall -Wextra $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_targets PUBLIC protobuf_reference)

# Any compiler can run the targets on fixed inputs.
tensorwire_test_program(replay_tests SOURCES replay_test.cc LIBRARIES fuzz_targets)
add_test(NAME fuzz.replay COMMAND replay_tests)

if(TENSORWIRE_BUILD_FUZZERS)
  add_executable(fuzzer libfuzzer.cc)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# Adds the targets that SOURCES register, and a short seeded run of each of NAMES.
function(tensorwire_fuzz_targets)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "RUNS" "NAMES;SOURCES;LIBRARIES")
  if(NOT arg_RUNS)
    set(arg_RUNS 3000)
  endif()
  target_sources(fuzz_targets PRIVATE ${arg_SOURCES})
  target_link_libraries(fuzz_targets PUBLIC ${arg_LIBRARIES})
  if(NOT TENSORWIRE_BUILD_FUZZERS)
    return()
  endif()
  foreach(name IN LISTS arg_NAMES)
    add_test(NAME fuzz.${name}
      COMMAND fuzzer --target=${name} -seed=1 -runs=${arg_RUNS} -max_len=1024)
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz)
  endforeach()
endfunction()

tensorwire_fuzz_targets(NAMES tensorflow onnx message kernels slices npy
  SOURCES kernels_target.cc targets.cc)
