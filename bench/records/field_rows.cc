#include <random>
#include <string>
#include <vector>

#include "race.h"
#include "rows.h"
#include "support/outcome.h"
#include "tensorwire/example.pb.h"
#include "tensorwire/field.h"

namespace tensorwire::bench {
namespace {

constexpr std::size_t field_length = 65536;

// The same values as a message's only field, and in a TensorProto's typed field.
template <class List, class T>
struct FieldWorkload {
  explicit FieldWorkload(T (*make)(std::mt19937_64&)) : values(field_length) {
    std::mt19937_64 random(1);
    for (T& value : values) value = make(random);
    message.mutable_value()->Assign(values.begin(), values.end());
    wire = message.SerializeAsString();
    view = TensorView::of(values, {field_length}).value();
    tensor_wire = encode(view, {.encoding = Encoding::typed}).value();
  }

  void race_decoding(Race& race, bool reuses) {
    Tensor tensor;
    const auto ours = [&](std::size_t) {
      if (!reuses) tensor = {};
      decode_field_into(wire, *List::descriptor(), "value", tensor).value();
    };
    const auto of_tensor = [&](std::size_t) {
      if (!reuses) tensor = {};
      decode_into(tensor_wire, tensor).value();
    };
    const auto generated = [&](std::size_t) { require(message.ParseFromString(wire), "refused"); };
    const auto verify = [&] {
      require(test::identity(tensor) == test::identity(view), "other values");
    };
    race.expect_within("ours", 1.1, "TensorProto");
    race.run({{"ours", ours, verify},
              {"TensorProto", of_tensor, verify},
              {"protobuf", generated,
               [&] { require(std::ranges::equal(message.value(), values), "other values"); }}});
  }

  void race_appending(Race& race) {
    std::string written;
    const auto ours = [&](std::size_t) {
      std::string().swap(written);
      append_field(written, *List::descriptor(), "value", view).value();
    };
    const auto of_tensor = [&](std::size_t) {
      std::string().swap(written);
      written = encode(view, {.encoding = Encoding::typed}).value();
    };
    const auto generated = [&](std::size_t) {
      std::string().swap(written);
      written = message.SerializeAsString();
    };
    const auto verify = [&] { require(written == wire, "other bytes"); };
    race.expect_within("ours", 1.1, "TensorProto");
    race.run({{"ours", ours, verify},
              {"TensorProto", of_tensor, [&] { require(written == tensor_wire, "other bytes"); }},
              {"protobuf", generated, verify}});
  }

  std::vector<T> values;
  TensorView view;
  List message;
  std::string wire;
  std::string tensor_wire;
};

template <class List, class T>
void add_field_workload(const std::string& name, T (*make)(std::mt19937_64&)) {
  using Workload = FieldWorkload<List, T>;
  add_row("fields/decode/" + name + "@fresh", 100,
          [=](Race& race) { Workload(make).race_decoding(race, false); });
  add_row("fields/decode/" + name + "@reused", 100,
          [=](Race& race) { Workload(make).race_decoding(race, true); });
  add_row("fields/append/" + name, 100, [=](Race& race) { Workload(make).race_appending(race); });
}

}  // namespace

void add_field_rows() {
  using proto::Int64List;
  add_field_workload<Int64List>(
      "tokens",
      +[](std::mt19937_64& random) { return static_cast<std::int64_t>(random() % 50257); });
  add_field_workload<Int64List>(
      "labels", +[](std::mt19937_64& random) { return static_cast<std::int64_t>(random() % 100); });
  add_field_workload<Int64List>(
      "hashes", +[](std::mt19937_64& random) { return static_cast<std::int64_t>(random()); });
  add_field_workload<proto::FloatList>(
      "floats",
      +[](std::mt19937_64& random) { return static_cast<float>(random() % 2001) / 1000 - 1; });
}

}  // namespace tensorwire::bench
