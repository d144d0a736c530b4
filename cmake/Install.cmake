include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_source ${CMAKE_CURRENT_LIST_DIR}/package)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tensorwire)
set(schema_dir ${CMAKE_INSTALL_DATADIR}/tensorwire/proto)
set(components "")
set(component_tables "")

# Relative paths keep the pkg-config files right wherever the tree is installed or moved.
file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(REGEX REPLACE "/$" "" pc_prefix ${pc_prefix})

# Installs tensorwire::<component> if it was built. USES and NEEDS list every component and CMake
# package that it depends on, directly or not; PKG_CONFIG names its module, then those it requires.
function(tensorwire_install_component component)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;NEEDS;PKG_CONFIG")
  set(target tensorwire_${component})
  if(NOT TARGET ${target})
    return()
  endif()
  install(TARGETS ${target} EXPORT ${target} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target} NAMESPACE tensorwire:: DESTINATION ${package_dir}
    FILE tensorwire-${component}-targets.cmake)

  set(pc_libs "")
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL "INTERFACE_LIBRARY")
    set(pc_libs "-L\${libdir} -l${target}")
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()
  if(arg_PKG_CONFIG)
    list(POP_FRONT arg_PKG_CONFIG pc_name)
    list(JOIN arg_PKG_CONFIG " " pc_requires)
    configure_file(${package_source}/tensorwire.pc.in package/${pc_name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/package/${pc_name}.pc
      DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  endif()

  list(APPEND components ${component})
  string(APPEND component_tables "set(_tensorwire_${component}_uses ${arg_USES})\n"
    "set(_tensorwire_${component}_needs ${arg_NEEDS})\n")
  return(PROPAGATE components component_tables)
endfunction()

tensorwire_install_component(core NEEDS Threads PKG_CONFIG tensorwire)
tensorwire_install_component(eigen USES core NEEDS Threads Eigen3
  PKG_CONFIG tensorwire-eigen tensorwire eigen3)
tensorwire_install_component(records USES core NEEDS Threads ZLIB Snappy ISAL
  PKG_CONFIG tensorwire-records tensorwire zlib snappy libisal)
tensorwire_install_component(protobuf USES core NEEDS Threads Protobuf
  PKG_CONFIG tensorwire-protobuf tensorwire protobuf)
tensorwire_install_component(protos NEEDS Protobuf PKG_CONFIG tensorwire-protos protobuf)
tensorwire_install_component(weights USES core records protobuf protos
  NEEDS Threads Protobuf ZLIB Snappy ISAL
  PKG_CONFIG tensorwire-weights tensorwire-protobuf tensorwire-protos tensorwire-records)
tensorwire_install_component(grpc USES core protobuf NEEDS Threads Protobuf gRPC
  PKG_CONFIG tensorwire-grpc tensorwire-protobuf grpc++)
tensorwire_install_component(tensorwire USES core eigen protobuf NEEDS Threads Eigen3 Protobuf)

install(DIRECTORY include/tensorwire TYPE INCLUDE)
install(DIRECTORY proto/tensorwire DESTINATION ${schema_dir})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tensorwire)
if(TARGET tensorwire_protos)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/tensorwire_protos_generated/tensorwire
    TYPE INCLUDE FILES_MATCHING PATTERN *.pb.h)
endif()
if(TARGET tensorwire_cli)
  install(TARGETS tensorwire_cli)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(tensorwire_cli PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
  endif()
endif()

configure_package_config_file(${package_source}/tensorwireConfig.cmake.in
  package/tensorwireConfig.cmake INSTALL_DESTINATION ${package_dir}
  PATH_VARS schema_dir NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(package/tensorwireConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/package/tensorwireConfig.cmake
  ${PROJECT_BINARY_DIR}/package/tensorwireConfigVersion.cmake
  ${package_source}/OptionalDependencies.cmake
  DESTINATION ${package_dir})
