find_package(CLI11 QUIET)
find_package(ZLIB QUIET)
if(NOT (TARGET tensorwire::protobuf AND CLI11_FOUND AND ZLIB_FOUND))
  message(STATUS "Not building the tensorwire command, which needs protobuf, CLI11 and zlib")
  return()
endif()

add_executable(tensorwire_cli
  convert.cc detection.cc document.cc escape.cc extract.cc failure.cc file_names.cc
  foreign_formats.cc input_file.cc kernels.cc known_types.cc list.cc main.cc numbers.cc output.cc
  schemas.cc show.cc statistics.cc text_encoding.cc text_message.cc value_layout.cc wire_fit.cc)
tensorwire_source_target(tensorwire_cli)
target_compile_definitions(tensorwire_cli PRIVATE TENSORWIRE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tensorwire_cli PRIVATE
  tensorwire::protobuf tensorwire::protos CLI11::CLI11 ZLIB::ZLIB)
# Its time goes to the library and to protobuf, so it is built for a short compile instead: as one
# unit, which parses their headers once, and lightly optimised.
target_compile_options(tensorwire_cli PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
set_source_files_properties(main.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
set_target_properties(tensorwire_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  OUTPUT_NAME tensorwire RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
