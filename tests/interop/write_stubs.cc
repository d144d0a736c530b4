// interop_stubs tensorflow|onnx: parses a tensor from standard input, and has protobuf itself write
// its stub to standard output.

#include <iostream>
#include <iterator>
#include <string>

#include "tensorwire/message.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/tensor.pb.h"

template <class Proto>
int write_stub() {
  const std::string wire(std::istreambuf_iterator<char>(std::cin), {});
  Proto stub;
  return tensorwire::parse(wire, stub) && stub.SerializeToOstream(&std::cout) ? 0 : 1;
}

int main(int argc, char** argv) {
  return argc == 2 && argv[1] == std::string("onnx")
             ? write_stub<tensorwire::proto::onnx::TensorProto>()
             : write_stub<tensorwire::proto::TensorProto>();
}
