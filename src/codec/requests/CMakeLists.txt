target_sources(tensorwire_objects PRIVATE
  infer_reader.cc infer_writer.cc outgoing.cc predict.cc predict_parts.cc received.cc)
