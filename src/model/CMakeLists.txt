if(NOT (TARGET tensorwire::records AND nlohmann_json_FOUND))
  return()
endif()

# Of src/formats, this library has all that needs more than the core does. A new folder's files go
# in one of these lists. Each list compiles as one unit, so that the units compile side by side.
set(documents document.cc document_names.cc model_files.cc tensors/sliced_tensor.cc
  torch/listing.cc torch/names.cc torch/pickle.cc torch/views.cc)
set(containers checkpoint/bundle.cc checkpoint/data.cc checkpoint/listing.cc checkpoint/table.cc
  graph_def/graph_def.cc npy/listing.cc npz/listing.cc
  safetensors/header.cc safetensors/listing.cc shards/listing.cc
  zip/directory.cc zip/member.cc)
set(messages protobuf/attachments.cc protobuf/detection.cc protobuf/format.cc protobuf/json_lists.cc
  protobuf/known_types.cc protobuf/listing.cc protobuf/schemas.cc protobuf/text_encoding.cc
  protobuf/text_message.cc protobuf/wire_fit.cc onnx/extras.cc onnx/sparse.cc
  saved_model/graph_outline.cc saved_model/listing.cc)
set(writers update/model_output.cc update/update.cc checkpoint/writer.cc npz/writer.cc
  safetensors/writer.cc shards/writer.cc zip/writer.cc)
set(message_writers update/message_edits.cc update/narrowing.cc protobuf/update.cc
  graph_def/narrow_graph.cc onnx/narrow_model.cc onnx/update.cc saved_model/update.cc)
set(records records/events.cc records/features.cc records/listing.cc)
set(model load.cc locate.cc open.cc reading.cc save.cc update.cc weights.cc)
foreach(group documents containers messages writers message_writers records)
  list(TRANSFORM ${group} PREPEND ../formats/)
endforeach()
list(APPEND model ${records})

tensorwire_public_library(weights ${documents} ${containers} ${messages} ${writers}
  ${message_writers} ${model})
target_link_libraries(tensorwire_weights PUBLIC tensorwire::core PRIVATE
  tensorwire::protobuf tensorwire::protos tensorwire::records ZLIB::ZLIB Snappy::snappy
  tensorwire::isal)
target_include_directories(tensorwire_weights SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)

foreach(group documents containers messages writers message_writers model)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(tensorwire_weights PROPERTIES UNITY_BUILD_MODE GROUP)
# Its time at run time goes to the core's kernels.
target_compile_options(tensorwire_weights PRIVATE $<$<CONFIG:Release>:-O2>)
