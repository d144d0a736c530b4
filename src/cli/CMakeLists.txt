find_package(CLI11 QUIET)
if(NOT (TARGET tensorwire::weights AND CLI11_FOUND))
  message(STATUS "Not building the tensorwire command, which needs tensorwire::weights and CLI11")
  return()
endif()

add_executable(tensorwire_cli
  command.cc failure.cc file_names.cc input_file.cc main.cc
  commands/convert.cc commands/diff.cc commands/extract.cc commands/show.cc
  commands/update.cc list/feature_table.cc list/findings.cc list/list.cc
  print/numbers.cc print/output.cc print/progress.cc print/table.cc print/value_layout.cc)
tensorwire_source_target(tensorwire_cli)
target_compile_definitions(tensorwire_cli PRIVATE TENSORWIRE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tensorwire_cli PRIVATE
  tensorwire::weights tensorwire::records CLI11::CLI11 ZLIB::ZLIB)

# The command uses the library as any other program does, so it has no include path into src/.
target_include_directories(tensorwire_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(TARGET tensorwire_cli PRE_LINK
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_public.cmake VERBATIM)

# Its time goes to the library, so it is built for a short compile instead: as one unit, which
# parses the headers once, and lightly optimised.
target_compile_options(tensorwire_cli PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
set_source_files_properties(command.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
set_target_properties(tensorwire_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  OUTPUT_NAME tensorwire RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
