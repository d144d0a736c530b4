target_sources(tensorwire_objects PRIVATE
  dtype.cc file.cc memory.cc shape.cc status.cc tensor.cc tensor_view.cc text.cc)
