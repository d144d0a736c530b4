add_executable(serving_bench infer_rows.cc main.cc own_process.cc predict_rows.cc)
tensorwire_source_target(serving_bench)
target_include_directories(serving_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(serving_bench PRIVATE
  tensorwire_race tensorwire::grpc tensorwire_predict_stubs)
