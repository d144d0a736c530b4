target_sources(tensorwire_objects PRIVATE dialect.cc)
add_subdirectory(decode)
add_subdirectory(encode)
