target_sources(tensorwire_objects PRIVATE
  message_image.cc open_source.cc signatures.cc
  npy/header.cc npy/reader.cc npy/writer.cc tensor_file/load.cc tensor_file/save.cc
  tensors/array_tensor.cc tensors/expected_checksum.cc tensors/file_tensor.cc
  tensors/gathered_source.cc tensors/message_tensor.cc)
