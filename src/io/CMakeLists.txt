target_sources(tensorwire_objects PRIVATE file.cc replace_file.cc)
