tensorwire_public_library(grpc
  adapter.cc
  infer/client.cc infer/metadata.cc infer/reader.cc infer/service.cc infer/writer.cc
  predict/client.cc predict/metadata.cc predict/parts.cc predict/reader.cc predict/service.cc
  predict/writer.cc
  transport/call_memory.cc transport/caller.cc transport/heap.cc transport/idle_blocks.cc
  transport/incoming.cc transport/methods.cc transport/outgoing.cc transport/responder.cc
  transport/slices.cc)
target_link_libraries(tensorwire_grpc PUBLIC tensorwire::protobuf gRPC::grpc++)
