# Compiles .proto files into `target`. SCHEMAS are paths below the current source folder, less
# ".proto"; they may import the shipped schemas. With GRPC, their services get stubs too.
#
# protobuf_generate is not used: where it writes depends on protobuf's version.
function(tensorwire_compile_schemas target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "" "SCHEMAS")
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${target}_generated)
  set(kinds pb)
  set(generators --cpp_out=${out})
  if(arg_GRPC)
    list(APPEND kinds grpc.pb)
    list(APPEND generators --grpc_out=${out} --plugin=protoc-gen-grpc=${TENSORWIRE_GRPC_PLUGIN})
  endif()

  # One unit parses protobuf's headers once. It also means that a program which links any one
  # message from a static library can find all the others by name.
  # One or another version of protoc puts these file-local names in every file, so they are renamed.
  set(repeated_names schemas file_default_instances file_message_globals _static_init2_)
  set(headers "")
  set(sources "")
  set(generated "")
  foreach(schema IN LISTS arg_SCHEMAS)
    string(MAKE_C_IDENTIFIER ${schema} id)
    foreach(name IN LISTS repeated_names)
      string(APPEND sources "#undef ${name}\n#define ${name} ${name}_${id}\n")
    endforeach()
    foreach(kind IN LISTS kinds)
      string(APPEND headers "#include \"${schema}.${kind}.h\"\n")
      string(APPEND sources "#include \"${schema}.${kind}.cc\"\n")
      list(APPEND generated ${out}/${schema}.${kind}.cc ${out}/${schema}.${kind}.h)
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT ${out}/schemas.cc CONTENT "${headers}${sources}")

  list(TRANSFORM arg_SCHEMAS REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/\\1.proto")
  add_custom_command(OUTPUT ${generated}
    COMMAND protobuf::protoc ${generators} -I${CMAKE_CURRENT_SOURCE_DIR}
      -I${PROJECT_SOURCE_DIR}/proto
      "-I$<JOIN:$<TARGET_PROPERTY:protobuf::libprotobuf,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
      ${arg_SCHEMAS}
    DEPENDS ${arg_SCHEMAS} protobuf::protoc
    COMMENT "Generating code for ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  # clang-tidy needs the generated headers, and nothing compiled.
  add_custom_target(${target}_code DEPENDS ${generated})
  add_dependencies(${target} ${target}_code)
  if(NOT TARGET tensorwire_generated_code)
    add_custom_target(tensorwire_generated_code)
  endif()
  add_dependencies(tensorwire_generated_code ${target}_code)
  set_source_files_properties(${generated} PROPERTIES HEADER_FILE_ONLY ON)

  target_sources(${target} PRIVATE ${out}/schemas.cc ${generated})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()
