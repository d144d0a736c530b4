target_sources(tensorwire_objects PRIVATE
  encode.cc string_writer.cc tensor_writer.cc value_writer.cc)
