file(GLOB schemas RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS tensorwire/*.proto)
list(TRANSFORM schemas REPLACE "[.]proto$" "")

add_library(tensorwire_protos)
tensorwire_exported_target(protos)
tensorwire_compile_schemas(tensorwire_protos SCHEMAS ${schemas})
set_target_properties(tensorwire_protos PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(gRPC_FOUND AND (TENSORWIRE_BUILD_TESTS OR TENSORWIRE_BUILD_BENCHMARKS))
  add_library(tensorwire_predict_stubs STATIC EXCLUDE_FROM_ALL)
  tensorwire_compile_schemas(tensorwire_predict_stubs GRPC
    SCHEMAS stubs/inference_service stubs/prediction_service)
  target_link_libraries(tensorwire_predict_stubs PUBLIC tensorwire::protos gRPC::grpc++)
endif()
