tensorwire_public_library(grpc
  adapter.cc server.cc
  infer/client.cc infer/metadata.cc infer/service.cc
  predict/client.cc predict/metadata.cc predict/service.cc
  transport/call_memory.cc transport/caller.cc transport/heap.cc transport/methods.cc
  transport/models.cc transport/responder.cc transport/slices.cc)
target_link_libraries(tensorwire_grpc PUBLIC tensorwire::protobuf gRPC::grpc++)

# A new Abseil that was built for release lacks a function which its headers call without NDEBUG.
if(TARGET absl::synchronization)
  include(CheckCXXSourceCompiles)
  block()
    set(CMAKE_REQUIRED_LIBRARIES absl::synchronization)
    set(CMAKE_REQUIRED_QUIET ON)
    check_cxx_source_compiles("#undef NDEBUG
      #include <absl/synchronization/mutex.h>
      int main() { absl::Mutex mutex; }" TENSORWIRE_ABSEIL_LINKS_IN_DEBUG)
  endblock()
  if(NOT TENSORWIRE_ABSEIL_LINKS_IN_DEBUG)
    target_compile_definitions(tensorwire_grpc PRIVATE NDEBUG)
  endif()
endif()
