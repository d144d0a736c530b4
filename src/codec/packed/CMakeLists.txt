target_sources(tensorwire_objects PRIVATE packed.cc varint_decoder.cc varint_run.cc)
