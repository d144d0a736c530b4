tensorwire_public_library(protobuf
  diagnose.cc generic.cc map_key.cc path.cc
  field/append_field.cc field/decode_field.cc field/field_path.cc field/field_walk.cc
  find/find.cc find/open_maps.cc find/probe.cc find/recognise.cc find/schema.cc
  find/walk.cc
  edit/graph_types.cc edit/make_room.cc edit/parse.cc edit/parsed_tensor.cc edit/serialize.cc
  edit/splice.cc edit/stub.cc edit/stub_message.cc edit/tensor_set.cc)
target_link_libraries(tensorwire_protobuf PUBLIC tensorwire::core protobuf::libprotobuf)
