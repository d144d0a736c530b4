# How each optional dependency is found, both in this build and by the installed package.
# Each macro takes further arguments for find_package.

macro(tensorwire_find_Eigen3)
  # No version is asked for, because Eigen's version file rejects any other major version.
  find_package(Eigen3 NO_MODULE ${ARGN})
endmacro()

macro(tensorwire_find_ZLIB)
  find_package(ZLIB ${ARGN})
endmacro()

macro(tensorwire_find_Threads)
  find_package(Threads ${ARGN})
endmacro()

macro(tensorwire_find_Snappy)
  find_package(Snappy CONFIG ${ARGN})
endmacro()

macro(tensorwire_find_ISAL)
  # Debian's ISA-L has no CMake package.
  find_path(TENSORWIRE_ISAL_INCLUDE isa-l/igzip_lib.h)
  find_library(TENSORWIRE_ISAL_LIBRARY isal)
  set(ISAL_FOUND FALSE)
  if(TENSORWIRE_ISAL_INCLUDE AND TENSORWIRE_ISAL_LIBRARY)
    set(ISAL_FOUND TRUE)
    if(NOT TARGET tensorwire::isal)
      add_library(tensorwire::isal UNKNOWN IMPORTED)
      set_target_properties(tensorwire::isal PROPERTIES
        IMPORTED_LOCATION ${TENSORWIRE_ISAL_LIBRARY}
        INTERFACE_INCLUDE_DIRECTORIES ${TENSORWIRE_ISAL_INCLUDE})
    endif()
  endif()
endmacro()

macro(tensorwire_find_Protobuf)
  if(TARGET protobuf::libprotobuf)
    set(Protobuf_FOUND TRUE)
  else()
    # New protobuf needs its config file to link Abseil; Debian 12's has none.
    find_package(Protobuf CONFIG QUIET)
    if(NOT Protobuf_FOUND)
      find_package(Protobuf MODULE ${ARGN})
    endif()
  endif()
endmacro()

macro(tensorwire_find_gRPC)
  find_program(TENSORWIRE_GRPC_PLUGIN grpc_cpp_plugin)
  if(TARGET gRPC::grpc++)
    set(gRPC_FOUND TRUE)
  elseif(TENSORWIRE_GRPC_PLUGIN OR gRPC_DIR)
    # Without the plugin, which is packaged apart, Debian's config file is a fatal error.
    find_package(gRPC CONFIG ${ARGN})
  endif()
endmacro()
