if(NOT (ZLIB_FOUND AND Snappy_FOUND AND ISAL_FOUND))
  return()
endif()

tensorwire_public_library(records compressor.cc inflater.cc reader.cc record_file.cc
  record_source.cc writer.cc)
target_link_libraries(tensorwire_records PUBLIC tensorwire::core
  PRIVATE ZLIB::ZLIB Snappy::snappy tensorwire::isal Threads::Threads)
