target_sources(tensorwire_objects PRIVATE
  cast.cc convert.cc element_sink.cc minifloat.cc sub_byte.cc)
