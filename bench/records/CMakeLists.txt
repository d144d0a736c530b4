add_executable(records_bench example_rows.cc field_rows.cc main.cc reader_rows.cc record_rows.cc
  tensorflow.cc)
tensorwire_source_target(records_bench)
target_include_directories(records_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(records_bench PRIVATE
  TENSORFLOW_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/time_tensorflow.py")
target_link_libraries(records_bench PRIVATE
  tensorwire_race tensorwire::protobuf tensorwire::protos tensorwire::records ZLIB::ZLIB)
if(TARGET tensorwire::weights)
  target_compile_definitions(records_bench PRIVATE TENSORWIRE_HAS_ZIP_MEMBERS)
  target_include_directories(records_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(records_bench PRIVATE tensorwire::weights)
endif()

add_executable(records_growth growth.cc ../memory_use.cc)
tensorwire_source_target(records_growth)
target_include_directories(records_growth PRIVATE .. ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(records_growth SYSTEM PRIVATE ${TENSORWIRE_PROTOZERO_INCLUDE_DIR})
target_link_libraries(records_growth PRIVATE
  tensorwire::protobuf tensorwire::protos tensorwire::records)
