# No versions are asked for: the version files of xsimd and Eigen reject any other major version.
find_package(xsimd REQUIRED)
find_package(Eigen3 QUIET NO_MODULE)

# Only the headers are taken, because Debian's xsimd target links a library that does not exist.
get_target_property(tensorwire_xsimd_includes xsimd INTERFACE_INCLUDE_DIRECTORIES)

if(TENSORWIRE_WITH_PROTOBUF)
  # New protobuf needs its config file to link Abseil; Debian 12's has none.
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    find_package(Protobuf MODULE QUIET)
  endif()
endif()
