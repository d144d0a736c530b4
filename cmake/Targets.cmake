# Settings for code that ships. All are private, so none reaches a consumer.
function(tensorwire_source_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion
    $<$<BOOL:${TENSORWIRE_WERROR}>:-Werror>)
  # A parent project's -ffast-math would remove the tests for NaN.
  target_compile_options(${target} PRIVATE -fno-fast-math)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 sees overlapping copies in "literal" + std::string, depending on what it inlines.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
endfunction()

# Settings for the code of a library: it sees the private headers. Its private symbols stay visible
# to the layers above, so that a shared build holds one copy of the core; exports.map sorts them.
function(tensorwire_library_code target)
  tensorwire_source_target(${target})
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition ${TENSORWIRE_LIBRARY_OPTIONS})
  if(TENSORWIRE_BUILD_FUZZERS)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# Makes tensorwire_<name> one of the targets that users link, as tensorwire::<name>.
function(tensorwire_exported_target name)
  add_library(tensorwire::${name} ALIAS tensorwire_${name})
  set_target_properties(tensorwire_${name} PROPERTIES
    EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
    # Each release may change the binary interface.
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()
