target_sources(tensorwire_objects PRIVATE
  allowance.cc byte_order.cc cast.cc checksum.cc claim.cc convert.cc element_sink.cc gather.cc
  minifloat.cc scatter.cc stored_array.cc sub_byte.cc underflow.cc write_elements.cc)
