target_sources(tensorwire_objects PRIVATE
  direct_read.cc load.cc npy_header.cc npy_reader.cc npy_writer.cc output_file.cc save.cc)
