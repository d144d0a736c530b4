#include <sys/mman.h>

#include <bit>

#include "support/assertions.h"
#include "support/guarded_buffer.h"
#include "support/random_tensor.h"
#include "support/slices.h"
#include "support/wire.h"

namespace tensorwire::test {
namespace {

std::string joined(const Parts& parts) {
  std::string bytes;
  for (const Bytes part : parts)
    bytes.append(reinterpret_cast<const char*>(part.data()), part.size());
  return bytes;
}

template <class T>
Tensor vector_of(const std::vector<T>& values) {
  return to_tensor(TensorView::of(values, Shape{values.size()}).value()).value();
}

void expect_round_trip(const SharedTensor& tensor, const EncodeOptions& options,
                       std::mt19937_64& random) {
  const std::string wire = encode(tensor, options).value();
  ASSERT_EQ(encoded_size(tensor, options).value(), wire.size());
  ASSERT_EQ(joined(encode_parts(tensor, options).value()), wire);
  const GuardedBuffer exact(wire.size());
  ASSERT_EQ(encode_into(tensor, exact.bytes(), options).value(), wire.size());
  ASSERT_TRUE(std::ranges::equal(exact.bytes(), std::as_bytes(std::span(wire))));

  const DecodeOptions reading{.dialect = options.dialect};
  ASSERT_EQ(outcome(decode(exact.bytes(), reading)), identity(tensor));
  const Sliced sliced = Sliced::randomly(wire, random);
  ASSERT_EQ(outcome(decode(sliced.slices(), reading)), identity(tensor));
}

TEST(Encode, EveryDTypeComesBackFromEveryEncoderAndEncoding) {
  std::mt19937_64 random(3);
  for (const Dialect dialect : {Dialect::tensorflow, Dialect::hydrosphere, Dialect::onnx}) {
    for (const DType dtype : dtypes_of(dialect)) {
      for (int round = 0; round < 8; ++round) {
        const Shape shape = round == 0 ? Shape{9001} : random_shape(random);
        const SharedTensor tensor = random_tensor(dtype, shape, random);
        SCOPED_TRACE(std::string(to_string(dtype)) + to_string(shape));
        std::vector<std::size_t> sizes;
        for (const Encoding encoding : {Encoding::raw, Encoding::typed, Encoding::compact}) {
          expect_round_trip(tensor, {dialect, encoding, {}, round % 2 == 1, "name"}, random);
          sizes.push_back(encoded_size(tensor, {dialect, encoding}).value());
        }
        ASSERT_LE(sizes[2], std::min(sizes[0], sizes[1]));
      }
    }
  }
}

// encode and encode_into have a short way for these, which encode_parts does not take.
TEST(Encode, ShortListsOfEveryLengthAreTheSameFromEveryEncoder) {
  std::mt19937_64 random(5);
  for (const DType dtype :
       {DType::int8, DType::float16, DType::int32, DType::int64, DType::float32}) {
    for (int count = 1; count < 525 && !HasFailure(); count += count < 70 || count > 505 ? 1 : 20) {
      const SharedTensor tensor = random_tensor(dtype, Shape{1, count}, random);
      expect_round_trip(tensor,
                        {.dialect = count % 3 == 0 ? Dialect::onnx : Dialect::tensorflow,
                         .encoding = count % 5 == 0 ? Encoding::raw : Encoding::typed},
                        random);
    }
  }
}

TEST(Encode, AutomaticIsRawButTypedForStrings) {
  EXPECT_EQ(encode(vector_of<float>({1, 2})).value(), tf_floats({1, 2}));
  EXPECT_EQ(encode(Tensor::from_strings({"a"}, Shape{}).value()).value(),
            tf_header(7, {}) + bytes_field(8, "a"));
}

TEST(Encode, CompactTrimsByBitsNotByValue) {
  const auto compact = [](const std::vector<float>& values) {
    return encode(vector_of(values), {.encoding = Encoding::compact}).value();
  };
  const auto typed = [](const std::vector<float>& values) {
    return tf_header(1, {4}) + bytes_field(5, raw(values));
  };
  const auto nan = std::bit_cast<float>(0x7fa00001);
  const auto other_nan = std::bit_cast<float>(0x7fa00002);
  EXPECT_EQ(compact({0, 0, 0, 0}), tf_header(1, {4}));
  EXPECT_EQ(compact({-0.0F, -0.0F, -0.0F, -0.0F}), typed({-0.0F}));
  EXPECT_EQ(compact({0, -0.0F, 0, 0}), typed({0, -0.0F, 0}));
  EXPECT_EQ(compact({nan, other_nan, other_nan, other_nan}), typed({nan, other_nan}));
  EXPECT_EQ(compact({1, 2, 3, 4}), tf_floats({1, 2, 3, 4}));
}

TEST(Encode, CompactFindsTheTailAtEveryDistanceFromABlockEdge) {
  for (const std::size_t distinct : {1U, 951U, 952U, 953U, 1975U, 1976U, 1977U, 2998U}) {
    std::vector<std::int32_t> values(3000, 7);
    values[distinct - 1] = 8;
    EXPECT_EQ(encode(vector_of(values), {.encoding = Encoding::compact}).value(),
              tf_header(3, {3000}) + bytes_field(7, std::string(distinct - 1, '\7') + "\10\7"));
  }
}

TEST(Encode, AlignsThePayloadWhateverTheHeadersLength) {
  const std::vector<std::uint8_t> values(5, 0xab);
  for (std::size_t length = 0; length < 140; ++length) {
    const EncodeOptions options{
        .dialect = Dialect::onnx, .align = true, .name = std::string(length, 'n')};
    const std::string wire = encode(TensorView::of(values, Shape{5}).value(), options).value();
    EXPECT_EQ((wire.size() - 5) % 64, 0U) << length;
    EXPECT_EQ(inspect(wire, {.dialect = Dialect::onnx}).value().name, options.name);
    EXPECT_EQ(elements<std::uint8_t>(view(wire, {.dialect = Dialect::onnx}).value()), values);
  }
}

TEST(EncodeInto, TouchesNothingPastTheMessageAndNothingOnFailure) {
  const Tensor tensor = vector_of(std::vector<std::int64_t>(100, 1000));
  const EncodeOptions typed{.encoding = Encoding::typed};
  const std::string wire = encode(tensor, typed).value();
  std::string out(wire.size() + 100, '#');
  EXPECT_EQ(encode_into(tensor, out, typed).value(), wire.size());
  EXPECT_EQ(out, wire + std::string(100, '#'));

  out.assign(wire.size() - 1, '#');
  EXPECT_TRUE(refused(encode_into(tensor, out, typed), ErrorCode::buffer_too_small));
  EXPECT_TRUE(refused(encode_into(tensor, out, {.convert_to = DType::int8}), ErrorCode::lossy));
  EXPECT_EQ(out, std::string(wire.size() - 1, '#'));
}

TEST(EncodeParts, SharesThePayloadAndKeepsItAlive) {
  SharedTensor tensor = vector_of<float>({1, 2, 3});
  const std::byte* const payload = tensor.bytes().data();
  const Parts parts = encode_parts(tensor).value();
  tensor = {};
  ASSERT_EQ(parts.slices().size(), 2U);
  EXPECT_EQ(parts.slices()[1].data(), payload);
  EXPECT_EQ(joined(parts), tf_floats({1, 2, 3}));
}

TEST(EncodeParts, CopiesAViewThatHasNoOwner) {
  std::vector<float> values = {1, 2, 3};
  const Parts parts =
      encode_parts(SharedTensor(TensorView::of(values, Shape{3}).value(), nullptr)).value();
  values[0] = 9;
  EXPECT_EQ(joined(parts), tf_floats({1, 2, 3}));
}

TEST(Encode, RefusesWhatReadersWouldRefuseOrChange) {
  const std::vector<std::byte> bytes = {std::byte{1}, std::byte{9}};
  for (const DType dtype : {DType::boolean, DType::int4}) {
    EXPECT_TRUE(refused(encode(TensorView::of(dtype, Shape{2}, bytes).value()),
                        ErrorCode::invalid_tensor, "element 1"));
  }
  EXPECT_TRUE(refused(
      encode(TensorView::of(DType::qint8, Shape{2}, bytes).value(), {.dialect = Dialect::onnx}),
      ErrorCode::unsupported, "qint8 has no counterpart in ONNX"));
}

TEST(Encode, RefusesTwoGibibytesBeforeReadingOrWriting) {
  constexpr std::size_t size = std::size_t{1} << 31;
  void* const unreadable = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(unreadable, MAP_FAILED);
  const auto tensor_of = [&](std::size_t count) {
    const Bytes bytes(static_cast<const std::byte*>(unreadable), count);
    return TensorView::of(DType::uint8, Shape{count}, bytes).value();
  };
  constexpr std::size_t header = 18;
  EXPECT_EQ(encoded_size(tensor_of(size - 1 - header)).value(), size - 1);
  EXPECT_TRUE(refused(encoded_size(tensor_of(size - header)), ErrorCode::limit_exceeded, "2 GiB"));
  EXPECT_TRUE(refused(encode(tensor_of(size)), ErrorCode::limit_exceeded, "2 GiB"));
  munmap(unreadable, size);
}

}  // namespace
}  // namespace tensorwire::test
