target_sources(tensorwire_objects PRIVATE
  batch_column.cc close_column.cc encode_example.cc example_parser.cc feature.cc
  feature_table.cc usual_example.cc)
