tensorwire_public_library(grpc
  adapter.cc slices.cc
  predict_client.cc predict_service.cc predict_reader.cc predict_writer.cc)
target_link_libraries(tensorwire_grpc PUBLIC tensorwire::protobuf gRPC::grpc++)
