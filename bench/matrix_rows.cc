#include <string>

#include "tensorwire/eigen.h"
#include "workload.h"

namespace tensorwire::bench {
namespace {

constexpr double transpose_bound = 3.5;

/// A square matrix in Eigen's default order, and its message.
struct ColumnMajorMatrix {
  ColumnMajorMatrix(Eigen::Index side, const EncodeOptions& options) {
    const std::vector<float> values = random_floats(static_cast<std::size_t>(side * side));
    matrix = MatrixMap<const float>(values.data(), side, side);
    wire = encode(TensorView::of(values, {side, side}).value(), options).value();
  }

  [[nodiscard]] Bytes memory() const {
    return bytes_in(std::span(matrix.data(), static_cast<std::size_t>(matrix.size())));
  }

  Eigen::MatrixXf matrix;
  std::string wire;
};

void encode_matrix_row(Race& race, Eigen::Index side, const EncodeOptions& options) {
  const ColumnMajorMatrix source(side, options);
  const Buffer out(source.memory().size() + 64);
  const auto ours = [&](std::size_t shift) {
    encode_into(source.matrix, out.at(shift), options).value();
  };
  race.expect_within("ours", transpose_bound, "memcpy");
  race.run({{"ours", ours, [&] { out.verify(bytes_in(source.wire)); }},
            plain_copy(source.memory(), out)});
}

void decode_matrix_row(Race& race, Eigen::Index side) {
  const ColumnMajorMatrix source(side, {});
  const std::vector<Bytes> slices = slices_of(bytes_in(source.wire));
  const Buffer out(source.memory().size());
  const auto ours = [&](const char* name, Input wire) -> Contender {
    const auto run = [&, wire](std::size_t shift) {
      decode_into(wire, Eigen::Map<Eigen::MatrixXf>(out.at<float>(shift).data(), side, side))
          .value();
    };
    return {name, run, [&] { out.verify(source.memory()); }};
  };
  race.expect_within("ours", transpose_bound, "memcpy");
  race.run({ours("ours", source.wire), ours("sliced", slices),
            plain_copy(bytes_in(source.wire).last(source.memory().size()), out)});
}

}  // namespace

void add_matrix_rows() {
  for (const Eigen::Index side : {256, 512, 1000, 1024, 2048, 4096}) {
    const std::string variant = "@" + std::to_string(side) + "x" + std::to_string(side);
    const int rounds = side > 1024 ? 8 : 30;
    add_row("column-major/decode/float32" + variant, rounds,
            [=](Race& race) { decode_matrix_row(race, side); });
    add_row("column-major/encode/float32" + variant, rounds,
            [=](Race& race) { encode_matrix_row(race, side, {}); });
    add_row("column-major/encode/float32 to float16" + variant, rounds,
            [=](Race& race) { encode_matrix_row(race, side, {.convert_to = DType::float16}); });
  }
}

}  // namespace tensorwire::bench
