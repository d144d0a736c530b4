target_sources(tensorwire_objects PRIVATE
  npy/header.cc npy/reader.cc npy/writer.cc
  tensor_file/direct_read.cc tensor_file/load.cc tensor_file/save.cc)
