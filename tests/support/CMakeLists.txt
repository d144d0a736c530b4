add_library(zoo_messages STATIC)
tensorwire_compile_schemas(zoo_messages SCHEMAS zoo)
target_link_libraries(zoo_messages PUBLIC tensorwire::protos)
target_compile_options(zoo_messages PRIVATE -O0)

# Judges the library by generic protobuf, for the tests and the fuzzers alike.
add_library(protobuf_reference STATIC reference_message.cc reference_tensor.cc)
target_compile_options(protobuf_reference PRIVATE -Wall -Wextra $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_include_directories(protobuf_reference PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(protobuf_reference PUBLIC tensorwire::protobuf zoo_messages)
