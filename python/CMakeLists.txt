if(NOT TARGET tensorwire_cli)
  message(FATAL_ERROR "The Python package needs tensorwire::weights and the tensorwire command, "
    "and so protobuf, protoc, zlib, Snappy, ISA-L, nlohmann_json and CLI11. See docs/python.md.")
endif()

find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module NumPy ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(sources arrays.cc dlpack.cc interrupt.cc keywords.cc messages.cc module.cc records.cc
  requests.cc tensors.cc weights.cc)
list(TRANSFORM sources PREPEND binding/)

# nanobind can keep to the stable ABI from Python 3.12 on. For 3.11 it makes an ordinary module.
set(CMAKE_UNITY_BUILD OFF)
nanobind_add_module(tensorwire_python STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS PROTECT_STACK
  NB_DOMAIN tensorwire ${sources} $<TARGET_OBJECTS:tensorwire_cli>)
tensorwire_source_target(tensorwire_python)
target_compile_definitions(tensorwire_python PRIVATE TENSORWIRE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tensorwire_python PRIVATE tensorwire::weights tensorwire::records
  tensorwire::protobuf tensorwire::protos Python::NumPy ZLIB::ZLIB)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map)
target_link_options(tensorwire_python PRIVATE LINKER:--version-script=${exports})
set_target_properties(tensorwire_python PROPERTIES OUTPUT_NAME _native LINK_DEPENDS ${exports}
  UNITY_BUILD ${TENSORWIRE_UNITY_BUILD} INSTALL_RPATH_USE_LINK_PATH ON)

# The binding uses the library as any other program does. It has no include path into src/, and
# this check stops it from reaching the library's internals in any other way.
file(GLOB files CONFIGURE_DEPENDS binding/*.cc binding/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file IN LISTS files)
  file(STRINGS ${file} lines REGEX "detail::|::detail|#include.*(\\.\\./|/detail/)")
  if(lines)
    message(FATAL_ERROR "${file} may use only the public API, but has: ${lines}")
  endif()
endforeach()

install(TARGETS tensorwire_python LIBRARY DESTINATION tensorwire COMPONENT python EXCLUDE_FROM_ALL)
