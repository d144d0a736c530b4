// Decodes a stream of Predict requests into the same memory, as a server would. Each request
// follows its length as a varint, which is how protobuf's writeDelimitedTo frames them.
//
//   request_stream data/requests.bin

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <cstdint>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>

#include "tensorwire/eigen.h"
#include "tensorwire/message.h"
#include "tensorwire/serving.pb.h"

namespace tw = tensorwire;
namespace io = google::protobuf::io;

namespace {

constexpr int largest_request = 64 << 20;

// Returns false at the end of the stream.
bool read_request(io::ZeroCopyInputStream& stream, std::string& wire) {
  io::CodedInputStream in(&stream);
  const void* next = nullptr;
  int size = 0;
  if (!in.GetDirectBufferPointer(&next, &size)) return false;
  if (!in.ReadVarintSizeAsInt(&size) || size > largest_request || !in.ReadString(&wire, size)) {
    throw std::runtime_error("a request is cut short or too large");
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: request_stream REQUESTS\n";
    return 2;
  }
  std::ifstream file(argv[1], std::ios::binary);
  if (!file) throw std::runtime_error(std::string("cannot open ") + argv[1]);
  io::IstreamInputStream stream(&file);

  // Senders are not trusted, so a small request must not be able to claim much memory.
  const tw::DecodeOptions options{.limits = {.max_decoded_bytes = largest_request}};
  std::string wire;
  tw::proto::serving::PredictRequest request;
  tw::TensorSet inputs;
  const void* memory = nullptr;
  int requests = 0;
  int moves = 0;

  for (; read_request(stream, wire); ++requests) {
    tw::parse_into(wire, request, inputs, options).value();
    const tw::SharedTensor* input = inputs.find_by_name("tokens");
    if (input == nullptr || input->bytes().empty()) throw std::runtime_error("there are no tokens");

    const auto tokens = tw::as_matrix<std::int64_t>(*input).value();
    std::cout << request.model_spec().name() << ": " << tokens.rows() << " x " << tokens.cols()
              << " tokens, largest " << tokens.maxCoeff() << '\n';
    if (memory != nullptr && memory != tokens.data()) ++moves;
    memory = tokens.data();
  }
  std::cout << requests << " requests; the tensors' memory moved " << moves << " times\n";
} catch (const std::exception& error) {
  std::cerr << "request_stream: " << error.what() << '\n';
  return 1;
}
