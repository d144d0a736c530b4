# One of the libraries that users link: tensorwire_<name>, also known as tensorwire::<name>.
function(tensorwire_public_library name)
  add_library(tensorwire_${name} ${ARGN})
  tensorwire_exported_target(${name})
  tensorwire_library_code(tensorwire_${name})
  target_compile_features(tensorwire_${name} PUBLIC cxx_std_20)
  target_include_directories(tensorwire_${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  if(BUILD_SHARED_LIBS)
    set(exports ${PROJECT_SOURCE_DIR}/cmake/package/exports.map)
    set_target_properties(tensorwire_${name} PROPERTIES LINK_DEPENDS ${exports})
    target_link_options(tensorwire_${name} PRIVATE
      LINKER:--version-script=${exports} LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
  endif()
endfunction()

# core/, io/, codec/ and formats/ each add their files to this.
add_library(tensorwire_objects OBJECT)
tensorwire_library_code(tensorwire_objects)

add_subdirectory(simd)
add_subdirectory(core)
add_subdirectory(io)
add_subdirectory(codec)
add_subdirectory(formats)

tensorwire_public_library(core
  $<TARGET_OBJECTS:tensorwire_objects> $<TARGET_OBJECTS:tensorwire_simd>)
target_link_libraries(tensorwire_core PRIVATE Threads::Threads)

if(Eigen3_FOUND)
  add_library(tensorwire_eigen INTERFACE)
  tensorwire_exported_target(eigen)
  target_link_libraries(tensorwire_eigen INTERFACE tensorwire::core Eigen3::Eigen)
endif()

add_subdirectory(formats/tfrecord)

if(Protobuf_FOUND)
  add_subdirectory(message)
  add_subdirectory(model)
endif()
if(gRPC_FOUND)
  add_subdirectory(grpc)
endif()

if(TARGET tensorwire::eigen AND TARGET tensorwire::protobuf)
  add_library(tensorwire_tensorwire INTERFACE)
  tensorwire_exported_target(tensorwire)
  target_link_libraries(tensorwire_tensorwire INTERFACE tensorwire::eigen tensorwire::protobuf)
endif()

if(TENSORWIRE_BUILD_CLI)
  add_subdirectory(cli)
endif()
