tensorwire_test_program(api_tests
  SOURCES lifetime_test.cc result_test.cc
  LIBRARIES tensorwire::core)
if(TARGET tensorwire::protobuf)
  target_sources(api_tests PRIVATE message_lifetime_test.cc)
  target_link_libraries(api_tests PRIVATE tensorwire::protobuf)
endif()
add_test(NAME api COMMAND api_tests)

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(no_exceptions no_exceptions.cc)
  target_compile_options(no_exceptions PRIVATE -fno-exceptions -O0)
  target_link_libraries(no_exceptions PRIVATE tensorwire::core)
  foreach(layer eigen protobuf)
    if(TARGET tensorwire::${layer})
      target_link_libraries(no_exceptions PRIVATE tensorwire::${layer})
      target_compile_definitions(no_exceptions PRIVATE WITH_${layer})
    endif()
  endforeach()
  add_test(NAME api.no_exceptions COMMAND sh -c "$<TARGET_FILE:no_exceptions> 2>&1; echo status $?")
  set_tests_properties(api.no_exceptions PROPERTIES
    PASS_REGULAR_EXPRESSION "tensorwire: [^\n]*absent: cannot open.*status 134")

  add_test(NAME api.older_standard COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_older_standard
    ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include)
endif()

# A layer's namespace can span several libraries, and no unit of theirs sees it whole. In this unit,
# a name that two headers define is an error, where the linker would pick either in silence.
if(TARGET tensorwire::weights AND TARGET tensorwire::grpc)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS
    RELATIVE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/*.h)
  # The kernels' headers need their own -m flags, and the command's are in no library.
  list(FILTER headers EXCLUDE REGEX "^simd/.*/|^cli/")
  list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
  string(CONCAT includes ${headers})
  file(CONFIGURE OUTPUT one_definition.cc CONTENT "${includes}")
  add_library(one_definition OBJECT ${CMAKE_CURRENT_BINARY_DIR}/one_definition.cc)
  target_include_directories(one_definition PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(one_definition PRIVATE tensorwire::weights tensorwire::grpc tensorwire::protos)
endif()
