#include <algorithm>
#include <cstring>
#include <random>
#include <string>

#include "workload.h"

namespace tensorwire::bench {
namespace {

constexpr DType plain_dtypes[] = {DType::int8,    DType::int16,    DType::int32,   DType::int64,
                                  DType::uint8,   DType::uint16,   DType::uint32,  DType::uint64,
                                  DType::float16, DType::bfloat16, DType::float32, DType::float64};

bool is_float(DType dtype) { return to_string(dtype).find("float") != std::string_view::npos; }

/// Seeded values that every dtype holds, so that each range check runs and passes.
Tensor values_of_dtype(DType dtype, const Shape& shape) {
  const std::size_t count = shape.element_count();
  if (is_float(dtype) && element_size(dtype) > 1) {
    const std::vector<float> values = random_floats(count);
    return convert(TensorView::of(values, shape).value(), dtype).value();
  }
  std::minstd_rand random(1);
  std::vector<std::uint8_t> bytes(count);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random() % 127);
  const DType stored = is_float(dtype) ? dtype : DType::uint8;
  return convert(TensorView::of(stored, shape, bytes_in(bytes)).value(), dtype).value();
}

/// The wider of the two sides, for a memcpy to measure against.
Bytes wider(Bytes a, Bytes b) { return a.size() > b.size() ? a : b; }

void pair_row(Race& race, DType from, DType to, Encoding encoding, double bound) {
  const Tensor tensor = values_of_dtype(from, Shape{list_length});
  const Tensor expected = convert(tensor, to).value();
  const std::string wire = encode(tensor, {.encoding = encoding}).value();
  const Bytes copied = wider(wider(tensor.bytes(), expected.bytes()), bytes_in(wire));
  const Buffer out(copied.size());
  const DecodeOptions options{.convert_to = to};
  const auto ours = [&](std::size_t shift) {
    decode_into(wire, tensorwire::Buffer{to, out.at(shift)}, options).value();
  };
  bound > 0 ? race.expect_within("ours", bound, "memcpy") : race.expect_nothing("memcpy");
  race.run({{"ours", ours, [&] { out.verify(expected.bytes()); }}, plain_copy(copied, out)});
}

/// Images of three channels, interleaved on the wire and planar in memory, or the other way round.
struct Images {
  Images(bool planar_in_memory, std::int64_t batch, std::int64_t side)
      : shape(planar_in_memory ? Shape{batch, side, side, 3} : Shape{batch, 3, side, side}),
        strides(planar_in_memory ? Shape{3 * side * side, side, 1, side * side}
                                 : Shape{3 * side * side, 1, 3 * side, 3}) {}

  Shape shape;
  Shape strides;
};

void image_row(Race& race, const Images& images, DType in_memory, bool encodes) {
  const Tensor pixels = values_of_dtype(DType::uint8, images.shape);
  const Tensor converted = convert(pixels, in_memory).value();
  const std::string wire = encode(pixels).value();
  const Buffer memory(converted.bytes().size());
  const Buffer out(converted.bytes().size() + kib);
  const DecodeOptions widening{.convert_to = in_memory};
  const auto decode_to = [&](std::span<std::byte> bytes) {
    decode_into(wire, StridedBuffer{in_memory, images.shape, images.strides, bytes.data()},
                widening)
        .value();
  };
  const auto view_of = [&](const Buffer& buffer) {
    return StridedView::of(in_memory, images.shape, images.strides, buffer.at(0).data()).value();
  };
  decode_to(memory.at(0));
  const StridedView source = view_of(memory);
  const EncodeOptions narrowing{.convert_to = DType::uint8, .out_of_range = OutOfRange::clamp};
  const auto ours = [&](std::size_t shift) {
    encodes ? static_cast<void>(encode_into(source, out.at(shift), narrowing).value())
            : decode_to(out.at(shift));
  };
  const auto verify = [&] {
    encodes ? out.verify(bytes_in(wire))
            : require(compare(view_of(out), converted).value().count == 0, "the pixels differ");
  };
  race.expect_within("ours", 4, "memcpy");
  race.run({{"ours", ours, verify}, plain_copy(converted.bytes(), out)});
}

void add_image_rows() {
  const auto add = [](const std::string& name, bool planar_in_memory, DType in_memory,
                      bool encodes) {
    for (const auto& [batch, side] : {std::pair(1, 224), {8, 224}, {1, 1024}}) {
      const Images images(planar_in_memory, batch, side);
      add_row("images/" + name + "@" + std::to_string(batch) + " of " + std::to_string(side) + "x" +
                  std::to_string(side),
              20, [=](Race& race) { image_row(race, images, in_memory, encodes); });
    }
  };
  add("decode/pixels to float32 planes", true, DType::float32, false);
  add("decode/planes to float32 pixels", false, DType::float32, false);
  add("decode/pixels to uint8 planes", true, DType::uint8, false);
  add("encode/float32 planes to pixels", true, DType::float32, true);
  add("encode/uint8 planes to pixels", true, DType::uint8, true);
}

void statistics_row(Race& race, DType dtype, std::optional<DType> other) {
  const Tensor a = values_of_dtype(dtype, Shape{list_length});
  const Tensor b = convert(a, other.value_or(dtype)).value();
  const Buffer out(a.bytes().size());
  bool is_right = false;
  const auto ours = [&](std::size_t) {
    is_right = other ? compare(a, b, Tolerance{1e-2}).value().count == 0
                     : summarize(a).value().range.has_value();
  };
  race.expect_nothing("memcpy");
  race.run({{"ours", ours, [&] { require(is_right, "the result is wrong"); }},
            plain_copy(a.bytes(), out)});
}

std::string pair_name(DType from, DType to) {
  return std::string(to_string(from)) + " to " + std::string(to_string(to));
}

void add_pair_rows() {
  using enum DType;
  struct Named {
    DType from;
    DType to;
    double bound;
  };
  for (const Named pair :
       {Named{uint8, float32, 1.5}, Named{int64, float32, 1.5}, Named{uint8, float16, 2.5},
        Named{float8_e4m3fn, float32, 2}, Named{float8_e4m3fn, bfloat16, 2.5},
        Named{float32, float16, 1.2}, Named{float64, float32, 1.2}}) {
    add_row("conversions/raw/" + pair_name(pair.from, pair.to), 60,
            [=](Race& race) { pair_row(race, pair.from, pair.to, Encoding::raw, pair.bound); });
  }
  // report.py shows these as two matrices.
  for (const Encoding encoding : {Encoding::raw, Encoding::typed}) {
    for (const DType from : plain_dtypes) {
      for (const DType to : plain_dtypes) {
        if (from == to || (is_float(from) && !is_float(to))) continue;
        add_row("every pair/" + std::string(to_string(encoding)) + "@" + pair_name(from, to), 10,
                [=](Race& race) {
                  pair_row(race, from, to, encoding, encoding == Encoding::raw ? 3 : 0);
                });
      }
    }
  }
}

}  // namespace

void add_conversion_rows() {
  using enum DType;
  add_pair_rows();
  add_image_rows();
  for (const DType dtype : {float32, bfloat16, int8, int64}) {
    add_row("statistics/summarize/" + std::string(to_string(dtype)), 20,
            [=](Race& race) { statistics_row(race, dtype, std::nullopt); });
  }
  add_row("statistics/compare/bfloat16 and float16", 20,
          [](Race& race) { statistics_row(race, bfloat16, float16); });
}

}  // namespace tensorwire::bench
