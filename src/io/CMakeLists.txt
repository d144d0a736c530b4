target_sources(tensorwire_objects PRIVATE
  access_rights.cc byte_source.cc file.cc inside_folder.cc replace_file.cc replace_files.cc
  stream_contents.cc)
