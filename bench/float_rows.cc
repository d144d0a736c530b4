#include <sys/prctl.h>

#include <Eigen/Core>
#include <cstring>
#include <optional>

#include "memory_use.h"
#include "workload.h"

namespace tensorwire::bench {
namespace {

/// A float32 tensor in `tensor_content` (raw) or `float_val` (typed).
struct FloatTensor {
  FloatTensor(Shape tensor_shape, Encoding field)
      : shape(std::move(tensor_shape)),
        encoding(field),
        values(random_floats(shape.element_count())) {
    proto::TensorProto message;
    fill(message, values);
    wire = message.SerializeAsString();
  }

  void fill(proto::TensorProto& message, std::span<const float> from) const {
    message.Clear();
    set_header(message, proto::DT_FLOAT, shape);
    if (encoding == Encoding::raw) {
      message.mutable_tensor_content()->assign(reinterpret_cast<const char*>(from.data()),
                                               from.size_bytes());
    } else {
      message.mutable_float_val()->Add(from.data(), from.data() + from.size());
    }
  }

  void protobuf_decode(Bytes from, proto::TensorProto& message, std::byte* out) const {
    parse_with_protobuf(from, message);
    const Bytes parsed =
        encoding == Encoding::raw
            ? bytes_in(message.tensor_content())
            : bytes_in(std::span(message.float_val().data(),
                                 static_cast<std::size_t>(message.float_val_size())));
    std::memcpy(out, parsed.data(), parsed.size());
  }

  [[nodiscard]] Bytes payload() const { return bytes_in(values); }
  [[nodiscard]] std::size_t header_size() const { return wire.size() - payload().size(); }

  Shape shape;
  Encoding encoding;
  std::vector<float> values;
  std::string wire;
};

constexpr double copy_bound = 1.1;

// In both directions the tensor starts a page, and the payload's destination lies `ahead` bytes
// past its source, modulo a page.
void decode_copy_row(Race& race, const FloatTensor& tensor, std::size_t ahead) {
  const Buffer in(tensor.wire.size());
  const std::span<std::byte> wire =
      in.at((2 * max_shift - ahead - tensor.header_size()) % max_shift);
  std::memcpy(wire.data(), tensor.wire.data(), wire.size());
  const std::vector<Bytes> slices = slices_of(wire);
  const Buffer out(tensor.payload().size());
  const auto verify = [&] { out.verify(tensor.payload()); };
  const Bytes payload = wire.subspan(tensor.header_size());
  proto::TensorProto message;
  race.expect_within("ours", copy_bound, "memcpy");
  race.expect_within("sliced", slices_bound, "ours");
  race.run(
      {{"ours", [&](std::size_t) { decode_into(wire, out.at<float>(0)).value(); }, verify},
       {"protobuf", [&](std::size_t) { tensor.protobuf_decode(wire, message, out.at(0).data()); },
        verify},
       {"memcpy",
        [&](std::size_t) { std::memcpy(out.at(0).data(), payload.data(), payload.size()); },
        verify},
       {"sliced", [&](std::size_t) { decode_into(slices, out.at<float>(0)).value(); }, verify}});
}

void encode_copy_row(Race& race, const FloatTensor& tensor, std::size_t ahead) {
  const Buffer in(tensor.payload().size());
  const std::span<float> values = in.at<float>(0);
  std::memcpy(values.data(), tensor.values.data(), values.size_bytes());
  const TensorView view = TensorView::of(values, tensor.shape).value();
  const Buffer out(tensor.wire.size());
  const std::size_t start = (max_shift + ahead - tensor.header_size()) % max_shift;
  const std::span<std::byte> wire = out.at(start);
  const auto verify = [&] { out.verify(bytes_in(tensor.wire), start); };
  const EncodeOptions options{.encoding = tensor.encoding};
  proto::TensorProto message;
  const auto protobuf = [&](std::size_t) {
    tensor.fill(message, values);
    serialize_with_protobuf(message, wire);
  };
  race.expect_within("ours", copy_bound, "memcpy");
  race.run({{"ours", [&](std::size_t) { encode_into(view, wire, options).value(); }, verify},
            {"protobuf", protobuf, verify},
            {"memcpy",
             [&](std::size_t) {
               std::memcpy(&wire[tensor.header_size()], values.data(), values.size_bytes());
             },
             [&] { out.verify(tensor.payload(), start + tensor.header_size()); }}});
}

void add_copy_rows(const std::string& size_name, const Shape& shape, int rounds,
                   std::initializer_list<std::size_t> offsets) {
  for (const Encoding encoding : {Encoding::raw, Encoding::typed}) {
    const std::string name =
        (encoding == Encoding::raw ? "tensor_content, " : "float_val, ") + size_name;
    for (const std::size_t ahead : offsets) {
      const std::string variant = name + "@offset " + std::to_string(ahead);
      add_row("floats/decode/" + variant, rounds,
              [=](Race& race) { decode_copy_row(race, {shape, encoding}, ahead); });
      add_row("floats/encode/" + variant, rounds,
              [=](Race& race) { encode_copy_row(race, {shape, encoding}, ahead); });
    }
  }
}

void fresh_tensor_row(Race& race) {
  const FloatTensor tensor(Shape{16 * mib}, Encoding::raw);
  const std::vector<Bytes> slices = slices_of(bytes_in(tensor.wire));
  Tensor decoded;
  const auto ours = [&](const char* name, Input wire) -> Contender {
    return {name, [&decoded, wire](std::size_t) { decoded = decode(wire).value(); },
            [&] { require(same_bytes(decoded.bytes(), tensor.payload()), "the values differ"); },
            [&] { decoded = {}; }};
  };
  AlignedBytes copied;
  const auto protobuf = [&](std::size_t) {
    copied = allocate_aligned(tensor.payload().size());
    proto::TensorProto message;
    tensor.protobuf_decode(bytes_in(tensor.wire), message, copied.get());
  };
  std::optional<HugePages> pages;
  const auto floor = [&](std::size_t) {
    std::memcpy(pages.emplace(tensor.payload().size()).data(), &tensor.wire[tensor.header_size()],
                tensor.payload().size());
  };
  race.expect_within("ours", copy_bound, "memcpy");
  race.expect_within("sliced", slices_bound, "ours");
  race.run({ours("ours", tensor.wire),
            {"protobuf", protobuf,
             [&] {
               require(same_bytes({copied.get(), tensor.payload().size()}, tensor.payload()),
                       "the values differ");
             },
             [&] { copied.reset(); }},
            {"memcpy", floor,
             [&] {
               require(same_bytes({pages->data(), tensor.payload().size()}, tensor.payload()),
                       "the values differ");
             },
             [&] { pages.reset(); }},
            ours("sliced", slices)});
}

class HugePagesAllowed {
 public:
  explicit HugePagesAllowed(bool allowed) {
    require(prctl(PR_SET_THP_DISABLE, allowed ? 0 : 1, 0, 0, 0) == 0, "cannot switch huge pages");
    Tensor::allocate(DType::uint8, {128 * mib}).value();  // Dropping this drops any kept pages too.
  }
  HugePagesAllowed(const HugePagesAllowed&) = delete;
  HugePagesAllowed& operator=(const HugePagesAllowed&) = delete;
  ~HugePagesAllowed() { prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0); }
};

// Each result takes the place of the last, and freeing that is part of the work.
void decode_loop_row(Race& race, std::size_t size, bool huge_pages) {
  constexpr std::size_t calls = 4;
  const HugePagesAllowed allowed(huge_pages);
  const FloatTensor tensor(Shape{size / sizeof(float)}, Encoding::raw);
  Tensor decoded;
  const auto ours = [&](std::size_t) {
    for (std::size_t i = 0; i < calls; ++i) decoded = decode(tensor.wire).value();
  };
  proto::TensorProto message;
  AlignedBytes copied;
  const auto protobuf = [&](std::size_t) {
    for (std::size_t i = 0; i < calls; ++i) {
      copied.reset();
      copied.reset(static_cast<std::byte*>(std::malloc(size)));
      tensor.protobuf_decode(bytes_in(tensor.wire), message, copied.get());
    }
  };
  const auto verify = [&](Bytes found) {
    require(same_bytes(found, tensor.payload()), "the values differ");
  };
  race.expect_faster("protobuf", 1);
  race.run({{"ours", ours, [&] { verify(decoded.bytes()); }},
            {"protobuf", protobuf, [&] { verify({copied.get(), size}); }}},
           calls);
}

void small_tensor_row(Race& race, Encoding encoding) {
  constexpr std::size_t calls = 1000;
  const FloatTensor tensor(Shape{4, 4}, encoding);
  Tensor reused;
  const auto ours = [&](std::size_t) {
    for (std::size_t i = 0; i < calls; ++i) decode_into(tensor.wire, reused).value();
  };
  proto::TensorProto message;
  const Buffer out(tensor.payload().size());
  const auto protobuf = [&](std::size_t shift) {
    for (std::size_t i = 0; i < calls; ++i)
      tensor.protobuf_decode(bytes_in(tensor.wire), message, out.at(shift).data());
  };
  race.expect_faster("protobuf", 5);

  // A tensor's own memory does not come from operator new, so its address is watched too.
  ours(0);
  const std::span<std::byte> memory = reused.bytes();
  const std::size_t allocations = count_allocations([&] { ours(0); });
  race.expect_none("allocations", allocations + (reused.bytes().data() == memory.data() ? 0 : 1));

  race.run({{"ours", ours,
             [&] { require(same_bytes(reused.bytes(), tensor.payload()), "the values differ"); }},
            {"protobuf", protobuf, [&] { out.verify(tensor.payload()); }}},
           calls);
}

/// Float32 in memory, and a 16-bit format in `tensor_content`.
template <class Narrow>
struct NarrowTensor {
  using Narrows = Eigen::Array<Narrow, Eigen::Dynamic, 1>;
  static constexpr auto length = static_cast<Eigen::Index>(list_length);

  explicit NarrowTensor(proto::DataType dtype) {
    set_header(message, dtype, Shape{list_length});
    message.mutable_tensor_content()->resize(list_length * sizeof(Narrow));
    narrow_into_message();
    wire = message.SerializeAsString();
  }

  void narrow_into_message() {
    auto* content = reinterpret_cast<Narrow*>(message.mutable_tensor_content()->data());
    Eigen::Map<Narrows>(content, length) =
        Eigen::Map<const Eigen::ArrayXf>(values.data(), length).cast<Narrow>();
  }

  void widen_from_message(float* out) const {
    const auto* content = reinterpret_cast<const Narrow*>(message.tensor_content().data());
    Eigen::Map<Eigen::ArrayXf>(out, length) =
        Eigen::Map<const Narrows>(content, length).template cast<float>();
  }

  std::vector<float> values = random_floats(list_length);
  proto::TensorProto message;
  std::string wire;
};

template <class Narrow>
void widen_row(Race& race, NarrowTensor<Narrow> tensor, double target) {
  std::vector<float> expected(list_length);
  tensor.widen_from_message(expected.data());
  const std::vector<Bytes> slices = slices_of(bytes_in(tensor.wire));
  const Buffer out(bytes_in(expected).size());
  const auto verify = [&] { out.verify(bytes_in(expected)); };
  const DecodeOptions options{.convert_to = DType::float32};
  const auto protobuf = [&](std::size_t shift) {
    parse_with_protobuf(bytes_in(tensor.wire), tensor.message);
    tensor.widen_from_message(out.at<float>(shift).data());
  };
  race.expect_faster("protobuf", target);
  race.expect_within("sliced", slices_bound, "ours");
  race.run(
      {{"ours",
        [&](std::size_t shift) { decode_into(tensor.wire, out.at<float>(shift), options).value(); },
        verify},
       {"protobuf", protobuf, verify},
       plain_copy(bytes_in(expected), out),
       {"sliced",
        [&](std::size_t shift) { decode_into(slices, out.at<float>(shift), options).value(); },
        verify}});
}

template <class Narrow>
void narrow_row(Race& race, NarrowTensor<Narrow> tensor, DType dtype, double target) {
  const TensorView view = TensorView::of(tensor.values, Shape{list_length}).value();
  const Buffer out(view.bytes().size());
  const auto verify = [&] { out.verify(bytes_in(tensor.wire)); };
  const EncodeOptions options{.convert_to = dtype};
  // The message is not cleared, which spares protobuf from zeroing the content again.
  const auto protobuf = [&](std::size_t shift) {
    tensor.narrow_into_message();
    serialize_with_protobuf(tensor.message, out.at(shift));
  };
  race.expect_faster("protobuf", target);
  race.run({{"ours", [&](std::size_t shift) { encode_into(view, out.at(shift), options).value(); },
             verify},
            {"protobuf", protobuf, verify},
            plain_copy(view.bytes(), out)});
}

template <class Narrow>
void add_16_bit_rows(const std::string& name, DType dtype, proto::DataType wire_dtype,
                     double target) {
  add_row("conversion/decode/" + name + " to float32", 150,
          [=](Race& race) { widen_row(race, NarrowTensor<Narrow>(wire_dtype), target); });
  add_row("conversion/encode/float32 to " + name, 150,
          [=](Race& race) { narrow_row(race, NarrowTensor<Narrow>(wire_dtype), dtype, target); });
}

}  // namespace

void add_float_rows() {
  add_copy_rows("1x224x224x3", Shape{1, 224, 224, 3}, 200, {0, 1, 8, 24, 64, 2000, 4085});
  add_copy_rows("64 MiB", Shape{16 * mib}, 8, {0, 8, 4085});
  add_row("floats/decode/64 MiB, fresh tensor", 10, fresh_tensor_row);
  for (const bool huge_pages : {true, false}) {
    for (const std::size_t size :
         {64U, 256U, 1024U, 2048U, 3072U, 4000U, 8192U, 16384U, 31000U, 40000U, 65536U}) {
      add_row(std::string("floats/decode/in a loop, ") + (huge_pages ? "huge" : "small") +
                  " pages@" + std::to_string(size) + " KiB",
              size > 8192 ? 3 : 10,
              [=](Race& race) { decode_loop_row(race, size * kib, huge_pages); });
    }
  }
  for (const Encoding encoding : {Encoding::raw, Encoding::typed}) {
    add_row("floats/decode/16 floats, reused tensor@" + std::string(to_string(encoding)), 150,
            [=](Race& race) { small_tensor_row(race, encoding); });
  }
  add_16_bit_rows<Eigen::half>("float16", DType::float16, proto::DT_HALF, 5);
  add_16_bit_rows<Eigen::bfloat16>("bfloat16", DType::bfloat16, proto::DT_BFLOAT16, 2.5);
}

}  // namespace tensorwire::bench
