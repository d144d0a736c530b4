#include "tensorwire/field.h"

#include <google/protobuf/dynamic_message.h>

#include "numbers2.pb.h"
#include "numbers3.pb.h"
#include "records/field_reference.h"
#include "support/assertions.h"
#include "support/mutation.h"

namespace tensorwire::test {
namespace {

const google::protobuf::Descriptor& proto3_type() { return *numbers::Proto3::descriptor(); }

std::string float_rows(const std::vector<std::vector<float>>& rows) {
  numbers::Proto3 message;
  for (const auto& row : rows)
    message.add_children()->mutable_floats()->Add(row.begin(), row.end());
  return message.SerializeAsString();
}

TEST(Field, AgreesWithProtobufOnRandomAndDamagedInput) {
  std::mt19937_64 random(1);
  google::protobuf::DynamicMessageFactory factory;
  const std::array<const google::protobuf::Message*, 3> prototypes = {
      &numbers::Proto2::default_instance(), &numbers::Proto3::default_instance(),
      factory.GetPrototype(&proto3_type())};
  std::size_t values = 0;
  for (std::uint64_t seed = 0; seed < 1200; ++seed) {
    const google::protobuf::Message& prototype = *prototypes[seed % prototypes.size()];
    std::string wire = random_numbers(*prototype.GetDescriptor(), seed);
    for (int round = 0; round < 2; ++round, mutate(wire, random)) {
      const FieldComparison comparison = compare_fields(wire, prototype);
      ASSERT_EQ(comparison.difference, "") << "seed " << seed << ", round " << round;
      values += comparison.values;
    }
  }
  EXPECT_GT(values, 30000U);
}

TEST(Field, HasTheDTypeOfItsType) {
  for (const auto& [path, dtype] :
       std::vector<std::pair<const char*, DType>>{{"floats", DType::float32},
                                                  {"doubles", DType::float64},
                                                  {"sint32s", DType::int32},
                                                  {"fixed32s", DType::uint32},
                                                  {"sfixed64s", DType::int64},
                                                  {"uint64s", DType::uint64},
                                                  {"bools", DType::boolean},
                                                  {"kinds", DType::int32}}) {
    EXPECT_EQ(outcome(decode_field({}, proto3_type(), path)), outcome(Tensor::allocate(dtype, {0})))
        << path;
  }
}

TEST(Field, GivesARowForEachElementAndNamesAnUnevenOne) {
  const Tensor matrix =
      decode_field(float_rows({{1, 2}, {3, 4}, {5, 6}}), proto3_type(), "children[*].floats")
          .value();
  EXPECT_EQ(matrix.shape(), (Shape{3, 2}));
  EXPECT_EQ(elements<float>(matrix), (std::vector<float>{1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(
      refused(decode_field(float_rows({{1, 2}, {3, 4}, {5}}), proto3_type(), "children[*].floats"),
              ErrorCode::invalid_tensor, "children[2].floats: expected 2 values"));
}

TEST(Field, APathThatIsNoNumberFieldSaysWhatItIs) {
  const auto error_of = [](const char* path) { return decode_field({}, proto3_type(), path); };
  EXPECT_TRUE(refused(error_of("text"), ErrorCode::type_mismatch, "a string field"));
  EXPECT_TRUE(
      refused(error_of("child"), ErrorCode::type_mismatch, "a message of type numbers.Proto3"));
  EXPECT_TRUE(refused(error_of("by_int"), ErrorCode::type_mismatch, "a map"));
  EXPECT_TRUE(refused(error_of("."), ErrorCode::type_mismatch, "the whole numbers.Proto3"));
  EXPECT_TRUE(refused(error_of("floats.x"), ErrorCode::type_mismatch, "a repeated float field"));
  EXPECT_TRUE(refused(error_of("flots"), ErrorCode::not_found, "it has floats, doubles"));
  EXPECT_TRUE(refused(error_of("children.floats"), ErrorCode::not_found, "an index or [*]"));
  EXPECT_TRUE(refused(error_of("children[0].floats"), ErrorCode::not_found, "no such element"));
  EXPECT_TRUE(refused(error_of("by_text[\"a\"].floats"), ErrorCode::not_found, "no such key"));
  EXPECT_TRUE(refused(error_of("by_int[x]"), ErrorCode::not_found, "a key of type int32"));
  EXPECT_TRUE(refused(error_of("floats["), ErrorCode::not_found, "expected a path"));
}

// Long fields are decoded without being counted first, so each case has both sizes.
TEST(Field, KeepsToTheLimitsAndToItsDestination) {
  for (const std::size_t count : {10, 20000}) {
    const std::string wire = bytes_field(4, varints(std::vector<std::int64_t>(count, 300)));
    Tensor reused = Tensor::allocate(DType::int64, {2 * count}).value();
    EXPECT_TRUE(succeeded(decode_field_into(wire, proto3_type(), "int64s", reused,
                                            {.limits = {.max_decoded_bytes = 8 * count}})));
    EXPECT_TRUE(refused(decode_field_into(wire, proto3_type(), "int64s", reused,
                                          {.limits = {.max_decoded_bytes = 8 * count - 1}}),
                        ErrorCode::limit_exceeded, "max_decoded_bytes"));
    EXPECT_EQ(reused.shape(), Shape{0});
    EXPECT_TRUE(refused(decode_field(wire, proto3_type(), "int64s", {.convert_to = DType::int8}),
                        ErrorCode::lossy, "int64s"));

    std::vector<std::int64_t> room(count);
    EXPECT_TRUE(
        refused(decode_field_into(wire, proto3_type(), "int64s", std::span(room).first(count - 1)),
                ErrorCode::buffer_too_small));
    EXPECT_EQ(room.back(), 0);
    EXPECT_EQ(decode_field_into(wire, proto3_type(), "int64s", room).value(), Shape{count});
    EXPECT_TRUE(room == std::vector<std::int64_t>(count, 300));
    std::vector<std::int32_t> narrow(count);
    EXPECT_TRUE(refused(decode_field_into(wire, proto3_type(), "int64s", narrow),
                        ErrorCode::type_mismatch));
    EXPECT_TRUE(succeeded(
        decode_field_into(wire, proto3_type(), "int64s", narrow, {.convert_to = DType::int32})));
    EXPECT_EQ(narrow.back(), 300);

    const std::string cut = bytes_field(4, std::string(count, '\1') + '\x80');
    EXPECT_TRUE(refused(decode_field(cut, proto3_type(), "int64s"), ErrorCode::malformed,
                        "int64s: expected a varint"));
  }
  EXPECT_TRUE(refused(decode_field(bytes_field(1, "12345"), proto3_type(), "floats"),
                      ErrorCode::malformed, "multiple of 4"));
  EXPECT_TRUE(refused(decode_field(bytes_field(18, bytes_field(18, "")), proto3_type(),
                                   "child.child.floats", {.limits = {.max_depth = 1}}),
                      ErrorCode::limit_exceeded, "max_depth"));
}

TEST(Field, MayLieInTheTensorThatItIsDecodedInto) {
  const std::string wire = bytes_field(4, std::string(9000, '\5'));
  Tensor tensor = Tensor::allocate(DType::uint8, {100000}).value();
  const Bytes held = tensor.bytes().first(wire.size());
  std::ranges::copy(detail::bytes_of(wire), tensor.bytes().begin());
  ASSERT_TRUE(succeeded(decode_field_into(held, proto3_type(), "int64s", tensor)));
  EXPECT_TRUE(elements<std::int64_t>(tensor) == std::vector<std::int64_t>(9000, 5));
}

TEST(AppendField, WritesProtobufsOwnBytesAndMerges) {
  const std::vector<std::int16_t> values = {1, -2, 300, 4};
  const TensorView matrix = TensorView::of(values, {2, 2}).value();
  std::string wire;
  for (const char* path : {"int32s", "sint64s", "children[*].floats", "far"}) {
    ASSERT_TRUE(succeeded(append_field(wire, proto3_type(), path, matrix)));
  }
  numbers::Proto3 message;
  ASSERT_TRUE(message.ParseFromString(wire));
  EXPECT_EQ(message.SerializeAsString(), wire);
  EXPECT_EQ(message.children(1).floats(0), 300);

  ASSERT_TRUE(succeeded(append_field(wire, proto3_type(), "int32s", matrix)));
  ASSERT_TRUE(message.ParseFromString(wire));
  EXPECT_EQ(std::vector(message.int32s().begin(), message.int32s().end()),
            (std::vector{1, -2, 300, 4, 1, -2, 300, 4}));
}

TEST(AppendField, TakesValuesThatLieInTheString) {
  std::string wire(4000, '\1');
  const TensorView own = TensorView::of(DType::float32, {1000}, detail::bytes_of(wire)).value();
  ASSERT_TRUE(succeeded(append_field(wire, proto3_type(), "floats", own)));
  EXPECT_EQ(wire.substr(4000), bytes_field(1, std::string(4000, '\1')));
}

TEST(AppendField, RefusesWhatAFloatCannotHoldUnlessAskedToClamp) {
  const std::vector<double> huge = {1e300};
  const std::vector<std::int32_t> id = {16777217};
  std::string wire;
  for (const TensorView& values :
       {TensorView::of(huge, {1}).value(), TensorView::of(id, {1}).value()}) {
    EXPECT_TRUE(refused(append_field(wire, proto3_type(), "floats", values), ErrorCode::lossy));
    EXPECT_TRUE(succeeded(append_field(wire, proto3_type(), "floats", values, OutOfRange::clamp)));
  }
  const Tensor clamped = decode_field(wire, proto3_type(), "floats").value();
  EXPECT_EQ(elements<float>(clamped),
            (std::vector<float>{std::numeric_limits<float>::max(), 16777216}));

  DecodeOptions halves{.convert_to = DType::float16};
  const auto narrowed = decode_field(wire, proto3_type(), "floats", halves);
  ASSERT_TRUE(refused(narrowed, ErrorCode::lossy));
  EXPECT_EQ(narrowed.error().tensor, "floats");
  halves.out_of_range = OutOfRange::clamp;
  EXPECT_TRUE(succeeded(decode_field(wire, proto3_type(), "floats", halves)));
}

TEST(AppendField, AFailureLeavesTheBytesAsTheyWere) {
  const std::vector<std::int64_t> values = {0, -7};
  const TensorView vector = TensorView::of(values, {2}).value();
  std::string wire = "before";
  EXPECT_TRUE(
      refused(append_field(wire, proto3_type(), "uint32s", vector), ErrorCode::lossy, "uint32s"));
  EXPECT_TRUE(refused(append_field(wire, proto3_type(), "scale", vector), ErrorCode::type_mismatch,
                      "rank 0"));
  EXPECT_TRUE(refused(append_field(wire, proto3_type(), "children[0].floats", vector),
                      ErrorCode::unsupported, "[*]"));
  EXPECT_TRUE(refused(append_field(wire, *numbers::Proto2::descriptor(), "levels", vector),
                      ErrorCode::lossy, "-7"));
  const Tensor empty_rows = Tensor::allocate(DType::float32, {std::int64_t{1} << 40, 0}).value();
  EXPECT_TRUE(refused(append_field(wire, proto3_type(), "children[*].floats", empty_rows),
                      ErrorCode::limit_exceeded));
  EXPECT_EQ(wire, "before");
}

}  // namespace
}  // namespace tensorwire::test
