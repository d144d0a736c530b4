#include <algorithm>
#include <cstring>
#include <random>

#include "workload.h"

namespace tensorwire::bench {
namespace {

constexpr double strings_target = 3;

/// Strings of 4 to 43 letters in `string_val`.
struct StringTensor {
  StringTensor() {
    std::minstd_rand random(1);
    std::vector<std::string> words(list_length);
    for (std::string& word : words) {
      word.resize(4 + random() % 40);
      for (char& letter : word) letter = static_cast<char>('a' + random() % 26);
    }
    tensor = Tensor::from_strings(words, Shape{list_length}).value();
    fill_message();
    wire = message.SerializeAsString();
  }

  void fill_message() {
    message.Clear();
    set_header(message, proto::DT_STRING, tensor.shape());
    for (const std::string_view word : tensor.strings().value())
      message.add_string_val()->assign(word);
  }

  Tensor tensor;
  proto::TensorProto message;
  std::string wire;
};

void decode_strings_row(Race& race) {
  StringTensor strings;
  const std::vector<Bytes> slices = slices_of(bytes_in(strings.wire));
  Tensor reused;
  const auto verify = [&] {
    require(std::ranges::equal(reused.strings().value(), strings.tensor.strings().value()),
            "the strings differ");
    reused = {};
  };
  // The cheapest destination there is: one block of characters, and where each string ends.
  const Buffer chars(strings.tensor.bytes().size());
  std::vector<std::size_t> ends(list_length);
  const auto protobuf = [&](std::size_t shift) {
    parse_with_protobuf(bytes_in(strings.wire), strings.message);
    std::byte* const out = chars.at(shift).data();
    std::size_t* end = ends.data();
    std::size_t used = 0;
    for (const std::string& word : strings.message.string_val()) {
      std::ranges::copy(bytes_in(word), out + used);
      *end++ = used += word.size();
    }
  };
  race.expect_faster("protobuf", strings_target);
  race.expect_within("sliced", slices_bound, "ours");
  race.run({{"ours", [&](std::size_t) { decode_into(strings.wire, reused).value(); }, verify},
            {"protobuf", protobuf, [&] { chars.verify(strings.tensor.bytes()); }},
            plain_copy(strings.tensor.bytes(), chars),
            {"sliced", [&](std::size_t) { decode_into(slices, reused).value(); }, verify}});
}

void encode_strings_row(Race& race) {
  StringTensor strings;
  const Buffer out(strings.wire.size());
  const auto verify = [&] { out.verify(bytes_in(strings.wire)); };
  const auto protobuf = [&](std::size_t shift) {
    strings.fill_message();
    serialize_with_protobuf(strings.message, out.at(shift));
  };
  race.expect_faster("protobuf", strings_target);
  race.run({{"ours", [&](std::size_t shift) { encode_into(strings.tensor, out.at(shift)).value(); },
             verify},
            {"protobuf", protobuf, verify},
            plain_copy(strings.tensor.bytes(), out)});
}

}  // namespace

void add_string_rows() {
  add_row("strings/decode/4 to 43 bytes", 30, decode_strings_row);
  add_row("strings/encode/4 to 43 bytes", 30, encode_strings_row);
}

}  // namespace tensorwire::bench
