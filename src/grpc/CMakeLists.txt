tensorwire_public_library(grpc
  adapter.cc named_tensors.cc predict_client.cc predict_service.cc predict_wire.cc)
target_link_libraries(tensorwire_grpc
  PUBLIC tensorwire::protobuf gRPC::grpc++
  PRIVATE tensorwire::protos)
# Nearly all of its compile time goes to gRPC's headers.
set_target_properties(tensorwire_grpc PROPERTIES UNITY_BUILD ON)
