// interop_writer DIR: writes each DIR/<dtype>.<case>.in in every form that has its dtype.
//
// An input is 64-bit numbers for the rank and the dims, then the elements as they lie in memory.
// A string is a 64-bit length, then its bytes.

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "tensorwire/message.h"
#include "tensorwire/onnx.pb.h"

namespace {

namespace fs = std::filesystem;
namespace tw = tensorwire;

std::uint64_t take_number(std::string_view& input) {
  std::uint64_t number = 0;
  std::memcpy(&number, input.data(), sizeof number);
  input.remove_prefix(sizeof number);
  return number;
}

tw::SharedTensor read_input(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  const std::string content(std::istreambuf_iterator<char>(file), {});
  std::string_view input = content;
  std::vector<std::uint64_t> dims(take_number(input));
  for (auto& dim : dims) dim = take_number(input);

  const tw::DType dtype = tw::parse_dtype(path.stem().stem().string()).value();
  if (dtype != tw::DType::string) {
    const auto view = tw::TensorView::of(dtype, tw::Shape(dims), std::as_bytes(std::span(input)));
    return tw::to_tensor(view.value()).value();
  }
  std::vector<std::string_view> strings;
  while (!input.empty()) {
    const std::uint64_t size = take_number(input);
    strings.push_back(input.substr(0, size));
    input.remove_prefix(size);
  }
  return tw::Tensor::from_strings(strings, tw::Shape(dims)).value();
}

/// A form that lacks the dtype gets no file. The readers know which files there must be.
template <class T>
bool supported(const tw::Result<T>& result) {
  if (!result && result.error().code != tw::ErrorCode::unsupported) {
    throw tw::Exception(result.error());
  }
  return result.has_value();
}

void write(const std::string& path, const tw::Result<std::string>& wire) {
  if (supported(wire)) std::ofstream(path, std::ios::binary) << *wire;
}

tw::Result<std::string> model_of(const tw::SharedTensor& weight, const tw::EncodeOptions& options) {
  tw::proto::onnx::ModelProto model;
  model.set_ir_version(10);
  model.add_opset_import()->set_version(21);
  model.mutable_graph()->set_name("weights");
  model.mutable_graph()->add_initializer()->set_name(options.name);
  tw::TensorSet tensors;
  tensors.set("graph.initializer[0]", weight);
  return tw::serialize(model, tensors, options);
}

void write_every_form(const fs::path& input) {
  const tw::SharedTensor tensor = read_input(input);
  const std::string stem = fs::path(input).replace_extension().string();
  supported(tw::save(stem + ".npy", tensor));
  for (const auto encoding : {tw::Encoding::raw, tw::Encoding::typed, tw::Encoding::compact}) {
    for (const bool align : {false, true}) {
      std::string form = stem;
      form.append(".").append(to_string(encoding)).append(align ? ".padded" : ".plain");
      write(form + ".tensorflow", tw::encode(tensor, {.encoding = encoding, .align = align}));
      const tw::EncodeOptions onnx{
          .dialect = tw::Dialect::onnx, .encoding = encoding, .align = align, .name = "weight"};
      write(form + ".tensor", tw::encode(tensor, onnx));
      write(form + ".onnx", model_of(tensor, onnx));
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: interop_writer DIR\n";
    return 2;
  }
  const std::vector<fs::path> inputs(fs::directory_iterator(argv[1]), {});
  for (const fs::path& input : inputs) write_every_form(input);
}
