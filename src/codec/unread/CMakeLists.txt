target_sources(tensorwire_objects PRIVATE
  proto_tensor.cc read_together.cc unread_tensor.cc)
