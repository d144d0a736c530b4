add_executable(weights_bench model_rows.cc ordinary_rows.cc update_rows.cc ../memory_use.cc)
tensorwire_source_target(weights_bench)
target_include_directories(weights_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weights_bench PRIVATE
  tensorwire_race tensorwire::weights tensorwire::protobuf tensorwire::protos ZLIB::ZLIB)
if(TARGET tensorwire_cli)
  target_sources(weights_bench PRIVATE command_rows.cc)
  target_compile_definitions(weights_bench PRIVATE
    TENSORWIRE_COMMAND="$<TARGET_FILE:tensorwire_cli>")
  add_dependencies(weights_bench tensorwire_cli)
endif()

# For peers.py.
add_executable(time_loading time_loading.cc)
tensorwire_source_target(time_loading)
target_link_libraries(time_loading PRIVATE tensorwire::weights)
