target_sources(tensorwire_objects PRIVATE datatypes.cc infer_tensor.cc scan_message.cc)
