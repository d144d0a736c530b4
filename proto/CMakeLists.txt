set(schemas debug_info eager event graph hydrosphere object_graph onnx runtime saved_model serving
  tensor)
list(TRANSFORM schemas PREPEND tensorwire/)

add_library(tensorwire_protos)
tensorwire_exported_target(protos)
tensorwire_compile_schemas(tensorwire_protos SCHEMAS ${schemas})
set_target_properties(tensorwire_protos PROPERTIES POSITION_INDEPENDENT_CODE ON)
