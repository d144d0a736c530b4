#include <Eigen/Core>
#include <algorithm>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "workload.h"

namespace tensorwire::bench {
namespace {

using Random = std::mt19937_64;

/// Times as fast as protobuf.
struct Target {
  double usual;
  double with_avx512;

  [[nodiscard]] double for_length(std::size_t length) const {
    if (length != list_length) return 1.5;
    return active_kernels() == "avx512" ? with_avx512 : usual;
  }
};

/// Elements of type T in a repeated field of type Wire. A float16 is handled as its bits.
template <class T, class Wire>
struct VarintList {
  const char* name;
  DType dtype;
  proto::DataType wire_dtype;
  protozero::pbf_tag_type field_number;
  google::protobuf::RepeatedField<Wire>* (proto::TensorProto::*field)();
  Target decode_target;
  Target encode_target;
  T (*draw)(Random&, std::size_t index);
  bool is_regular = false;

  using Element = std::conditional_t<std::is_same_v<T, std::uint16_t>, float16, T>;

  [[nodiscard]] std::vector<T> values(std::size_t count) const {
    Random random(1);
    std::vector<T> drawn(count);
    for (std::size_t i = 0; i < count; ++i) drawn[i] = draw(random, i);
    return drawn;
  }

  [[nodiscard]] TensorView view(std::span<const T> values) const {
    return TensorView::of(dtype, Shape{values.size()}, bytes_in(values)).value();
  }

  void fill(proto::TensorProto& message, std::span<const T> values) const {
    message.Clear();
    set_header(message, wire_dtype, Shape{values.size()});
    (message.*field)()->Add(values.data(), values.data() + values.size());
  }

  [[nodiscard]] std::string wire(std::span<const T> values) const {
    proto::TensorProto message;
    fill(message, values);
    return message.SerializeAsString();
  }

  void protobuf_decode(Bytes wire, proto::TensorProto& message, T* out) const {
    parse_with_protobuf(wire, message);
    const auto& parsed = *(message.*field)();
    std::copy_n(parsed.data(), parsed.size(), out);
  }

  void protozero_decode(const std::string& wire, T* out) const {
    protozero::pbf_reader reader(wire);
    while (reader.next(field_number)) {
      for (const std::uint64_t value : reader.get_packed_uint64()) *out++ = static_cast<T>(value);
    }
  }

  void protozero_encode(std::span<const T> values, std::string& out) const {
    out.clear();
    protozero::pbf_writer writer(out);
    writer.add_enum(proto::TensorProto::kDtypeFieldNumber, wire_dtype);
    {
      protozero::pbf_writer shape(writer, proto::TensorProto::kTensorShapeFieldNumber);
      protozero::pbf_writer dim(shape, proto::TensorShapeProto::kDimFieldNumber);
      dim.add_uint64(proto::TensorShapeProto::Dim::kSizeFieldNumber, values.size());
    }
    writer.add_packed_int64(field_number, values.begin(), values.end());
  }
};

/// A list's values, cut into tensors of one length. Short ones are many, so that the branch
/// predictor cannot learn them.
template <class T>
struct VarintTensors {
  template <class List>
  VarintTensors(const List& list, std::size_t tensor_length)
      : length(tensor_length), values(list.values(std::max<std::size_t>(length, 16384))) {
    for (std::size_t i = 0; i < values.size() / length; ++i) {
      views.push_back(list.view(at(i)));
      wires.push_back(list.wire(at(i)));
      all_wires += wires.back();
    }
  }

  [[nodiscard]] std::span<const T> at(std::size_t index) const {
    return std::span(values).subspan(index * length, length);
  }

  [[nodiscard]] Bytes larger_side() const {
    return all_wires.size() > bytes_in(values).size() ? bytes_in(all_wires) : bytes_in(values);
  }

  std::size_t length;
  std::vector<T> values;
  std::vector<TensorView> views;
  std::vector<std::string> wires;
  std::string all_wires;
};

template <class T, class Wire>
void decode_varint_row(Race& race, const VarintList<T, Wire>& list, std::size_t length) {
  using Element = typename VarintList<T, Wire>::Element;
  const VarintTensors<T> tensors(list, length);
  const Bytes expected = bytes_in(tensors.values);
  const Buffer out(std::max(expected.size(), tensors.all_wires.size()));
  const auto contender = [&](const char* name, auto decode_one) -> Contender {
    const auto run = [&, decode_one](std::size_t shift) {
      T* next = out.at<T>(shift).data();
      for (const std::string& wire : tensors.wires)
        decode_one(wire, std::exchange(next, next + length));
    };
    return {name, run, [&] { out.verify(expected); }};
  };
  const auto ours = [&](const auto& wire, T* to) {
    decode_into(wire, std::span(reinterpret_cast<Element*>(to), length)).value();
  };
  proto::TensorProto message;
  ReusedArena arena(4 * kib + 32 * length);
  std::vector<Contender> contenders{
      contender("ours", ours),
      contender("protobuf", [&](const std::string& wire,
                                T* to) { list.protobuf_decode(bytes_in(wire), message, to); }),
      contender("protobuf@arena",
                [&](const std::string& wire, T* to) {
                  list.protobuf_decode(bytes_in(wire), arena.fresh<proto::TensorProto>(), to);
                }),
      contender("protozero",
                [&](const std::string& wire, T* to) { list.protozero_decode(wire, to); })};

  const std::vector<Bytes> slices = slices_of(bytes_in(tensors.wires.front()));
  race.expect_faster("protobuf", list.decode_target.for_length(length));
  if (length == list_length) {
    contenders.push_back(plain_copy(tensors.larger_side(), out));
    contenders.push_back(contender("sliced", [&](const std::string&, T* to) { ours(slices, to); }));
    race.expect_within("sliced", slices_bound, "ours");
  }
  race.run(contenders, tensors.wires.size());
}

template <class T, class Wire>
void encode_varint_row(Race& race, const VarintList<T, Wire>& list, std::size_t length) {
  const VarintTensors<T> tensors(list, length);
  const Buffer out(std::max(tensors.all_wires.size(), bytes_in(tensors.values).size()));
  const auto contender = [&](const char* name, auto encode_one) -> Contender {
    const auto run = [&, encode_one](std::size_t shift) {
      std::span<std::byte> rest = out.at(shift);
      for (std::size_t i = 0; i < tensors.wires.size(); ++i) {
        encode_one(i, rest);
        rest = rest.subspan(tensors.wires[i].size());
      }
    };
    return {name, run, [&] { out.verify(bytes_in(tensors.all_wires)); }};
  };
  const EncodeOptions typed{.encoding = Encoding::typed};
  proto::TensorProto message;
  ReusedArena arena(4 * kib + 32 * length);
  std::vector<std::string> written(tensors.wires.size());
  std::vector<Contender> contenders{
      contender("ours",
                [&](std::size_t i, std::span<std::byte> to) {
                  encode_into(tensors.views[i], to, typed).value();
                }),
      contender("protobuf",
                [&](std::size_t i, std::span<std::byte> to) {
                  list.fill(message, tensors.at(i));
                  serialize_with_protobuf(message, to);
                }),
      contender("protobuf@arena",
                [&](std::size_t i, std::span<std::byte> to) {
                  auto& on_arena = arena.fresh<proto::TensorProto>();
                  list.fill(on_arena, tensors.at(i));
                  serialize_with_protobuf(on_arena, to);
                }),
      {"protozero",
       [&](std::size_t) {
         for (std::size_t i = 0; i < written.size(); ++i)
           list.protozero_encode(tensors.at(i), written[i]);
       },
       [&] { require(written == tensors.wires, "the bytes differ from protobuf's"); }}};

  race.expect_faster("protobuf", list.encode_target.for_length(length));
  if (length == list_length) contenders.push_back(plain_copy(tensors.larger_side(), out));
  race.run(contenders, tensors.wires.size());
}

template <class T, class Wire>
void add_varint_list(const VarintList<T, Wire>& list) {
  for (const auto& [direction, row] : {std::pair("decode", &decode_varint_row<T, Wire>),
                                       std::pair("encode", &encode_varint_row<T, Wire>)}) {
    const auto add = [&, row = row](const std::string& name, int rounds, std::size_t length) {
      add_row(name, rounds, [=](Race& race) { row(race, list, length); });
    };
    add(std::string(list.is_regular ? "regular varints/" : "varints/") + direction + "/" +
            list.name,
        40, list_length);
    if (list.is_regular) continue;
    for (const std::size_t length : {8U, 16U, 64U, 512U}) {
      add(std::string("short lists/") + direction + "/" + std::to_string(length) + " values@" +
              list.name,
          30, length);
    }
  }
}

template <class T, int Low, int High>
T uniform(Random& random, std::size_t /*index*/) {
  return static_cast<T>(std::uniform_int_distribution<int>(Low, High)(random));
}

std::uint16_t normal_half(Random& random, std::size_t /*index*/) {
  const Eigen::half value(std::normal_distribution<float>(0, 0.05F)(random));
  return Eigen::numext::bit_cast<std::uint16_t>(value);
}

std::int64_t any_bits(Random& random, std::size_t /*index*/) {
  return static_cast<std::int64_t>(random());
}

std::uint64_t any_width(Random& random, std::size_t /*index*/) {
  const std::uint64_t bits = random();
  return bits >> (random() % 64);
}

template <int Size>
std::int64_t of_one_length(Random& random, std::size_t /*index*/) {
  return static_cast<std::int64_t>(random() >> (64 - 7 * Size) | std::uint64_t{1}
                                                                     << (7 * Size - 1));
}

template <int Period>
std::int64_t marked_id(Random& random, std::size_t index) {
  return index % Period == 0 ? -1 : uniform<std::int64_t, 0, 30521>(random, index);
}

std::int64_t rising_offset(Random& random, std::size_t index) {
  return static_cast<std::int64_t>(4096 * index + random() % 4096);
}

template <int Padding>
std::int64_t padded_id(Random& random, std::size_t index) {
  const std::size_t length = 16 + index / 512 * 97 % 240;
  return index % 512 < length ? uniform<std::int64_t, 0, 30521>(random, index) : Padding;
}

// Protobuf's branches predict well on these, so it is at its best.
void add_regular_lists() {
  add_varint_list<std::int32_t, std::int32_t>({"rising int32 offsets",
                                               DType::int32,
                                               proto::DT_INT32,
                                               7,
                                               &proto::TensorProto::mutable_int_val,
                                               {6, 6},
                                               {6, 6},
                                               [](Random& random, std::size_t index) {
                                                 return static_cast<std::int32_t>(
                                                     rising_offset(random, index));
                                               },
                                               true});
  const auto add = [](const char* name, double decode_target, double encode_target,
                      std::int64_t (*draw)(Random&, std::size_t)) {
    add_varint_list<std::int64_t, std::int64_t>({name,
                                                 DType::int64,
                                                 proto::DT_INT64,
                                                 10,
                                                 &proto::TensorProto::mutable_int64_val,
                                                 {decode_target, decode_target},
                                                 {encode_target, encode_target},
                                                 draw,
                                                 true});
  };
  add("one length@5 bytes", 6, 5, of_one_length<5>);
  add("one length@6 bytes", 6, 5, of_one_length<6>);
  add("one length@7 bytes", 6, 5, of_one_length<7>);
  add("one length@8 bytes", 6, 5, of_one_length<8>);
  add("marked ids@1 in 5", 9, 7, marked_id<5>);
  add("marked ids@1 in 10", 9, 7, marked_id<10>);
  add("sorted", 0, 0, rising_offset);
  add("padded@with 0", 0, 0, padded_id<0>);
  add("padded@with -100", 0, 0, padded_id<-100>);
}

}  // namespace

void add_varint_rows() {
  using Message = proto::TensorProto;
  using std::int32_t, std::int64_t, std::int8_t, std::uint16_t, std::uint64_t, std::uint8_t;
  add_varint_list<int64_t, int64_t>({"tokens",
                                     DType::int64,
                                     proto::DT_INT64,
                                     10,
                                     &Message::mutable_int64_val,
                                     {7, 13},
                                     {6, 11},
                                     uniform<int64_t, 0, 50256>});
  add_varint_list<uint8_t, int32_t>({"pixels",
                                     DType::uint8,
                                     proto::DT_UINT8,
                                     7,
                                     &Message::mutable_int_val,
                                     {11, 40},
                                     {8, 34},
                                     uniform<uint8_t, 0, 255>});
  add_varint_list<uint16_t, int32_t>({"half",
                                      DType::float16,
                                      proto::DT_HALF,
                                      13,
                                      &Message::mutable_half_val,
                                      {10, 24},
                                      {8, 20},
                                      normal_half});
  add_varint_list<int32_t, int32_t>({"labels",
                                     DType::int32,
                                     proto::DT_INT32,
                                     7,
                                     &Message::mutable_int_val,
                                     {7, 20},
                                     {8, 15},
                                     uniform<int32_t, 0, 99>});
  add_varint_list<int8_t, int32_t>({"quantized",
                                    DType::int8,
                                    proto::DT_INT8,
                                    7,
                                    &Message::mutable_int_val,
                                    {6, 22},
                                    {6, 17},
                                    uniform<int8_t, -128, 127>});
  add_varint_list<int32_t, int32_t>({"signed",
                                     DType::int32,
                                     proto::DT_INT32,
                                     7,
                                     &Message::mutable_int_val,
                                     {4, 13},
                                     {6, 10},
                                     uniform<int32_t, -1000, 1000>});
  add_varint_list<int64_t, int64_t>({"hashes",
                                     DType::int64,
                                     proto::DT_INT64,
                                     10,
                                     &Message::mutable_int64_val,
                                     {3.5, 10},
                                     {6, 9},
                                     any_bits});
  add_varint_list<uint64_t, uint64_t>({"mixed",
                                       DType::uint64,
                                       proto::DT_UINT64,
                                       17,
                                       &Message::mutable_uint64_val,
                                       {3.5, 14},
                                       {6, 10},
                                       any_width});
  add_regular_lists();
}

}  // namespace tensorwire::bench
