# Says which optional libraries this build lacks, and what each would need.
foreach(entry IN ITEMS
    "eigen:Eigen" "protobuf:protobuf and protoc" "protos:protobuf and protoc"
    "records:zlib, Snappy and ISA-L" "weights:protobuf, zlib, Snappy, ISA-L and nlohmann_json"
    "grpc:protobuf, gRPC and grpc_cpp_plugin")
  string(REGEX MATCH "(.+):(.+)" entry "${entry}")
  if(NOT TARGET tensorwire::${CMAKE_MATCH_1})
    message(STATUS "Not building tensorwire::${CMAKE_MATCH_1}, which needs ${CMAKE_MATCH_2}")
  endif()
endforeach()
