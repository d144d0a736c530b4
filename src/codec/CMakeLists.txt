target_sources(tensorwire_objects PRIVATE
  # The wire, and what both directions share.
  conversion.cc convert.cc dialect.cc field.cc minifloat.cc reader.cc sub_byte.cc
  # Decoding: scan, check, fill.
  scan.cc plan.cc budget.cc external_data.cc
  element_sink.cc fill.cc fill_strings.cc decoder.cc tensor_block.cc decode.cc
  # Encoding: size, write.
  payload.cc string_payload.cc layout.cc output.cc encode.cc)
