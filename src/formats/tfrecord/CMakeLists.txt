if(NOT (ZLIB_FOUND AND Snappy_FOUND AND ISAL_FOUND))
  return()
endif()

tensorwire_public_library(records compressor.cc example_reader.cc infer_features.cc inflater.cc
  input_files.cc reader.cc record_file.cc record_mixer.cc record_source.cc writer.cc)
target_link_libraries(tensorwire_records PUBLIC tensorwire::core
  PRIVATE ZLIB::ZLIB Snappy::snappy tensorwire::isal Threads::Threads)
