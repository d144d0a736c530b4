target_sources(tensorwire_objects PRIVATE
  message_image.cc open_source.cc signatures.cc
  npy/header.cc npy/reader.cc npy/writer.cc tensor_file/load.cc tensor_file/save.cc)
