tensorwire_public_library(grpc
  adapter.cc named_tensors.cc predict_client.cc predict_service.cc predict_wire.cc slices.cc)
target_link_libraries(tensorwire_grpc
  PUBLIC tensorwire::protobuf gRPC::grpc++
  PRIVATE tensorwire::protos)
