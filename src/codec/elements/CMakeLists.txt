target_sources(tensorwire_objects PRIVATE
  allowance.cc byte_order.cc cast.cc checksum.cc claim.cc element_sink.cc
  scatter.cc stored_array.cc sub_byte.cc write_elements.cc
  conversion/convert.cc conversion/gather.cc conversion/loops.cc conversion/minifloat.cc
  conversion/strided_view.cc
  conversion/underflow.cc statistics/compare.cc statistics/summarize.cc)
