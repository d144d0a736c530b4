target_sources(tensorwire_objects PRIVATE
  field.cc reader.cc wire_output.cc)
