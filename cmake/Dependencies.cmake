include(${CMAKE_CURRENT_LIST_DIR}/package/OptionalDependencies.cmake)

# No version is asked for, because xsimd's version file rejects any other major version.
find_package(xsimd REQUIRED)
# Only the headers are taken, because Debian's xsimd target links a library that does not exist.
get_target_property(tensorwire_xsimd_includes xsimd INTERFACE_INCLUDE_DIRECTORIES)

tensorwire_find_Threads(REQUIRED)
tensorwire_find_Eigen3(QUIET)
tensorwire_find_ZLIB(QUIET)
if(ZLIB_FOUND)
  tensorwire_find_Snappy(QUIET)
  tensorwire_find_ISAL()
endif()

# A parent project may have found these already.
set(Protobuf_FOUND FALSE)
set(gRPC_FOUND FALSE)
if(TENSORWIRE_WITH_PROTOBUF)
  tensorwire_find_Protobuf(QUIET)
  if(NOT TARGET protobuf::protoc)
    set(Protobuf_FOUND FALSE)
  endif()
endif()
if(TENSORWIRE_WITH_GRPC AND Protobuf_FOUND)
  tensorwire_find_gRPC(QUIET)
endif()
if(Protobuf_FOUND)
  # Headers alone, and private, so users of the installed library do not need it.
  find_package(nlohmann_json QUIET)
endif()
