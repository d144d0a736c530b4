set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tensorwire project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Headers, libraries, schemas and the tensorwire command.")
# The core needs none of these, so none is a dependency.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "libeigen3-dev, libprotobuf-dev, zlib1g-dev, libsnappy-dev, libisal-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgrpc++-dev, protobuf-compiler-grpc")
include(CPack)
