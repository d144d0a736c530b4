#include <algorithm>
#include <cstdio>
#include <ctime>
#include <functional>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "memory_use.h"
#include "tensorwire/eager.pb.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/message.h"
#include "tensorwire/serving.pb.h"

// Shows that time and memory grow linearly on awkward input, by running each case at two sizes.
namespace tensorwire::bench {
namespace {

using Work = std::function<void()>;

std::string nested(std::uint32_t number, const std::string& bytes) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, bytes);
  return field;
}

std::string times(std::size_t count, const std::string& bytes) {
  std::string all;
  while (count-- > 0) all += bytes;
  return all;
}

// A vector's dtype and shape, with no values.
std::string header(DType dtype, std::size_t count) {
  return encode(Tensor::allocate(dtype, Shape{count}).value(), {.encoding = Encoding::compact})
      .value();
}

std::string tiny_tensor() {
  return encode(Tensor::allocate(DType::float32, Shape{}).value()).value();
}

template <class Proto>
Work round_trip(std::string wire, int max_depth = Limits().max_depth) {
  return [wire = std::move(wire), max_depth] {
    Proto rest;
    const TensorSet tensors = parse(wire, rest, {.limits = {.max_depth = max_depth}}).value();
    serialize(rest, tensors).value();
  };
}

Work one_value_runs(std::size_t count) {
  return [wire = header(DType::int64, count) + times(count, nested(10, "\xac\x02"))] {
    decode(wire).value();
  };
}

Work one_byte_slices(std::size_t count) {
  const auto wire = std::make_shared<const std::string>(
      nested(2, header(DType::int64, count / 2) + nested(10, times(count / 2, "\xac\x02"))));
  std::vector<Bytes> slices;
  for (const char& byte : *wire) slices.push_back(std::as_bytes(std::span(&byte, 1)));
  return [wire, slices = std::move(slices)] {
    proto::eager::QueueResponse rest;
    parse(slices, rest).value();
  };
}

Work tiny_tensors(std::size_t count) {
  return round_trip<proto::eager::QueueResponse>(times(count, nested(2, tiny_tensor())));
}

Work tiny_inputs(std::size_t count) {
  const std::string value = nested(2, tiny_tensor());
  std::string wire;
  for (std::size_t i = 0; i < count; ++i) wire += nested(2, nested(1, std::to_string(i)) + value);
  return round_trip<proto::serving::PredictRequest>(std::move(wire));
}

// Each level is three: an AttrValue, its function, and a map entry.
std::string deep_attribute(std::size_t levels) {
  std::string value = nested(8, tiny_tensor());
  for (; levels > 3; levels -= 3) value = nested(10, nested(2, nested(1, "k") + nested(2, value)));
  return nested(1, nested(5, nested(1, "k") + nested(2, value)));
}

Work deep_nodes(std::size_t count) {
  return round_trip<proto::GraphDef>(times(count, deep_attribute(93)));
}

Work deeper_nodes(std::size_t levels) {
  return round_trip<proto::GraphDef>(times(1000, deep_attribute(levels)), 1000);
}

Work deep_variants(std::size_t count) {
  std::string tensor = tiny_tensor();
  for (int level = 0; level < 45; ++level) tensor = "\x08\x15" + nested(15, nested(3, tensor));
  return round_trip<proto::eager::QueueResponse>(times(count, nested(2, tensor)));
}

struct Cost {
  double seconds = 1e9;
  double mebibytes = 0;
};

Cost cost_of(const Work& work) {
  Cost cost;
  for (int repetition = 0; repetition < 2; ++repetition) {
    const std::size_t peak = peak_memory([&] {
      const std::clock_t start = std::clock();
      work();
      cost.seconds =
          std::min(cost.seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    });
    cost.mebibytes = static_cast<double>(peak) / (1 << 20);
  }
  return cost;
}

void report(const char* name, std::size_t size, Work (*prepare)(std::size_t)) {
  const Cost small = cost_of(prepare(size));
  const Cost large = cost_of(prepare(10 * size));
  std::printf("| %s | %zu | %.3f s, %.0f MiB | %.3f s, %.0f MiB | %.1f× | %.1f× |\n", name, size,
              small.seconds, small.mebibytes, large.seconds, large.mebibytes,
              large.seconds / small.seconds, large.mebibytes / small.mebibytes);
  std::fflush(stdout);
}

}  // namespace
}  // namespace tensorwire::bench

int main() {
  using namespace tensorwire::bench;
  std::puts("| Input | N | At N | At 10 N | Time | Memory |\n|---|---|---|---|---|---|");
  report("N one-value runs", 2'000'000, one_value_runs);
  report("N one-byte slices", 2'000'000, one_byte_slices);
  report("N tiny tensors in a list", 200'000, tiny_tensors);
  report("N tiny tensors in a map", 200'000, tiny_inputs);
  report("N nodes, each 93 levels deep", 2'000, deep_nodes);
  report("1,000 nodes, each N levels deep", 90, deeper_nodes);
  report("N variants, each 45 tensors deep", 500, deep_variants);
}
