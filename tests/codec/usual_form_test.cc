#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "support/guarded_buffer.h"
#include "tensorwire/tensorwire.h"

// Small contiguous tensors take a short way through the decoder. Input in two slices never does, so
// it shows what the general way makes of the same bytes.
namespace tensorwire::test {
namespace {

std::string outcome_of(const Result<void>& decoded, const Tensor& tensor) {
  if (!decoded) return std::to_string(decoded.error().offset) + ": " + decoded.error().message;
  const Bytes bytes = tensor.bytes();
  return std::string(to_string(tensor.dtype())) + to_string(tensor.shape()) +
         std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

std::vector<std::string> usual_tensors() {
  std::vector<std::string> wires;
  for (const DType dtype : {DType::float32, DType::float16, DType::int8, DType::uint64,
                            DType::boolean, DType::complex64, DType::int4}) {
    for (const Shape& shape : {Shape{}, Shape{2, 3}, Shape{130}}) {
      Tensor tensor = Tensor::allocate(dtype, shape).value();
      for (std::size_t i = 0; i < tensor.bytes().size(); i += 3) tensor.bytes()[i] = std::byte{1};
      for (const Encoding encoding : {Encoding::raw, Encoding::typed}) {
        wires.push_back(encode(tensor, {.encoding = encoding}).value());
      }
    }
  }
  return wires;
}

class UsualFormTest : public testing::Test {
 protected:
  void expect_same_both_ways(const std::string& wire, const DecodeOptions& options) {
    const Bytes whole = buffer_.assign(std::as_bytes(std::span(wire)));
    const std::array<Bytes, 2> cut{whole.first(1), whole.subspan(1)};
    const std::string general = outcome_of(decode_into(cut, reused_, options), reused_);
    std::ranges::fill(reused_.bytes(), std::byte{0xee});
    EXPECT_EQ(outcome_of(decode_into(whole, reused_, options), reused_), general)
        << testing::PrintToString(wire);
  }

  GuardedBuffer buffer_{4096};
  Tensor reused_ = Tensor::allocate(DType::uint8, Shape{1 << 16}).value();
};

TEST_F(UsualFormTest, AgreesWithTheGeneralWayOnEveryDamagedHeaderByte) {
  const DecodeOptions options{.limits = {.max_decoded_bytes = 1 << 16}};
  for (const std::string& wire : usual_tensors()) {
    for (std::size_t i = 0; i < std::min<std::size_t>(wire.size(), 18) && !HasFailure(); ++i) {
      expect_same_both_ways(wire.substr(0, i + 1), options);
      for (int bit = 0; bit < 8; ++bit) {
        std::string damaged = wire;
        damaged[i] = static_cast<char>(damaged[i] ^ (1 << bit));
        expect_same_both_ways(damaged, options);
      }
    }
  }
}

TEST_F(UsualFormTest, AgreesWithTheGeneralWayUnderEveryOption) {
  const std::vector<DecodeOptions> all_options{{},
                                               {.dialect = Dialect::onnx},
                                               {.dialect = Dialect::hydrosphere},
                                               {.convert_to = DType::float32},
                                               {.limits = {.max_decoded_bytes = 5}},
                                               {.limits = {.max_fill_bytes = 0}},
                                               {.limits = {.max_depth = 1}}};
  for (const std::string& wire : usual_tensors()) {
    for (const DecodeOptions& options : all_options) expect_same_both_ways(wire, options);
  }
}

}  // namespace
}  // namespace tensorwire::test
