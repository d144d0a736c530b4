add_executable(predict_bench own_process.cc predict_bench.cc)
tensorwire_source_target(predict_bench)
target_include_directories(predict_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(predict_bench PRIVATE
  tensorwire_race tensorwire::grpc tensorwire_predict_stubs)
