tensorwire_public_library(protobuf
  # From a descriptor to where the tensors lie.
  recognise.cc schema.cc path.cc map_key.cc probe.cc walk.cc
  # What stays with protobuf.
  generic.cc diagnose.cc stub.cc splice.cc make_room.cc
  # The public functions.
  find.cc parse.cc serialize.cc parsed_tensor.cc tensor_set.cc)
target_link_libraries(tensorwire_protobuf PUBLIC tensorwire::core protobuf::libprotobuf)
