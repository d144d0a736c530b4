target_sources(tensorwire_objects PRIVATE
  dtype.cc memory.cc named_tensors.cc near_names.cc shape.cc status.cc tensor.cc tensor_parts.cc
  tensor_view.cc text.cc threads.cc)
