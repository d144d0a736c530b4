// Writes each float32 weight of a frozen TensorFlow graph to a float16 file of its own, and says
// what that costs in precision. Only one weight is decoded at a time.
//
//   shrink_weights data/frozen_graph.pb half_weights

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <iostream>
#include <string>

#include "read_file.h"
#include "tensorwire/eigen.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/message.h"

namespace tw = tensorwire;

namespace {

// Node names hold slashes, and need not be unique.
std::string file_name(int number, std::string node_name) {
  std::ranges::replace_if(node_name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return std::to_string(number) + '_' + node_name + ".pb";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: shrink_weights GRAPH OUTPUT_FOLDER\n";
    return 2;
  }
  const std::string graph = read_file(argv[1]);
  const auto constants = tw::find_tensors(graph, *tw::proto::GraphDef::descriptor()).value();
  tw::check_limits(constants, {}).value();
  const std::filesystem::path folder = argv[2];
  std::filesystem::create_directories(folder);

  tw::Tensor weight;
  int written = 0;
  for (const tw::TensorRef& constant : constants) {
    if (constant.info.dtype != tw::DType::float32 || constant.info.decoded_size == 0) continue;
    constant.decode_into(weight).value();
    const auto file = folder / file_name(written++, constant.name);
    tw::save(file, weight, {.convert_to = tw::DType::float16}).value();

    // save aligns the values, so this maps them with no copy.
    const tw::SharedTensor half = tw::map_file(file).value();
    const auto before = tw::as_flat<float>(weight).value();
    const auto after = tw::as_flat<Eigen::half>(half).value();
    std::cout << constant.name << ": " << weight.bytes().size() << " -> " << half.bytes().size()
              << " bytes, largest error " << (before - after.cast<float>()).cwiseAbs().maxCoeff()
              << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "shrink_weights: " << error.what() << '\n';
  return 1;
}
