// update_model update MODEL OUT CHANGES DTYPE    with - for no changes, or no dtype
// update_model save MODEL OUT MAX_SHARD_BYTES

#include <cstdio>
#include <string>
#include <vector>

#include "tensorwire/weights.h"

namespace tw = tensorwire;

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.at(1) == "save") {
    const tw::NamedTensors tensors = tw::map_weights(words.at(2)).value();
    tw::save_weights(words.at(3), tensors, {.max_shard_bytes = std::stoul(words.at(4))}).value();
    return 0;
  }
  const tw::NamedTensors changed =
      words.at(4) == "-" ? tw::NamedTensors() : tw::load_weights(words.at(4)).value();
  tw::update_weights(words.at(2), words.at(3), changed, {.store_as = tw::parse_dtype(words.at(5))})
      .value();
} catch (const std::exception& error) {
  std::fprintf(stderr, "update_model: %s\n", error.what());
  return 1;
}
