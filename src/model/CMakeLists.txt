if(NOT (TARGET tensorwire::records AND minizip_FOUND AND nlohmann_json_FOUND))
  return()
endif()

# The formats that need more than the core has.
set(formats checkpoint/bundle.cc checkpoint/data.cc checkpoint/table.cc graph_def/graph_def.cc
  npz/member.cc npz/reader.cc npz/writer.cc
  safetensors/header.cc safetensors/reader.cc safetensors/writer.cc)
list(TRANSFORM formats PREPEND ../formats/)
set(guessing detect/detection.cc detect/known_types.cc detect/schemas.cc detect/wire_fit.cc
  text/json_lists.cc text/text_encoding.cc text/text_message.cc locate.cc open.cc)
set(sources sources/array_files.cc sources/checkpoint.cc sources/features.cc sources/message.cc
  sources/onnx_extras.cc sources/records.cc sources/saved_model.cc sources/sparse.cc
  document.cc keyed_weights.cc save.cc tasks.cc values.cc weights.cc)

tensorwire_public_library(weights ${formats} ${guessing} ${sources})
target_link_libraries(tensorwire_weights PUBLIC tensorwire::core PRIVATE
  tensorwire::protobuf tensorwire::protos tensorwire::records ZLIB::ZLIB Snappy::snappy
  tensorwire::minizip tensorwire::isal)
target_include_directories(tensorwire_weights SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)

# Three units, so that they compile side by side. Their time at run time goes to the core's kernels.
foreach(group formats guessing sources)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(tensorwire_weights PROPERTIES UNITY_BUILD_MODE GROUP)
target_compile_options(tensorwire_weights PRIVATE $<$<CONFIG:Release>:-O2>)
