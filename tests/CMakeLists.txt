if(CMAKE_CROSSCOMPILING)
  # The host's GoogleTest binaries are for another CPU, so build Debian's copy of its source.
  set(TENSORWIRE_GTEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest source, for cross builds")
  set(BUILD_GMOCK OFF)
  set(INSTALL_GTEST OFF)
  add_subdirectory(${TENSORWIRE_GTEST_SOURCE} gtest EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(GTest REQUIRED)
endif()

# A test program. Its files compile as one unit when CMAKE_UNITY_BUILD is on, so their file-local
# names must differ.
function(tensorwire_test_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${target} ${arg_SOURCES})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<NOT:$<CONFIG:Debug>>:-O1>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
endfunction()

add_subdirectory(simd)
add_subdirectory(api)
if(TARGET tensorwire::eigen)
  add_subdirectory(eigen)
endif()
