#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <thread>

#include "io/checks.h"

namespace tensorwire::test {
namespace {

// Enough that a file has a middle, which load does not read until it has seen both ends.
constexpr std::size_t many = 100'000;

class Load : public testing::Test {
 protected:
  Result<Tensor> load_bytes(std::string_view content, const DecodeOptions& options = {}) {
    return load(folder_.write("tensor", content), options);
  }

  Result<Tensor> load_through_pipe(std::string_view content) {
    const auto pipe = folder_ / "pipe";
    mkfifo(pipe.c_str(), 0600);
    const std::jthread writer([&] { folder_.write("pipe", content); });
    return load(pipe);
  }

  ScratchFolder folder_;
};

TEST_F(Load, ReadsEveryDialectAndEncodingAtEverySize) {
  for (const std::size_t count : {std::size_t{0}, std::size_t{5}, std::size_t{17'000}, many}) {
    for (const Dialect dialect : {Dialect::tensorflow, Dialect::onnx}) {
      for (const Encoding encoding : {Encoding::raw, Encoding::typed}) {
        SCOPED_TRACE(testing::Message() << count << to_string(dialect) << to_string(encoding));
        const EncodeOptions form{.dialect = dialect, .encoding = encoding, .name = "weights"};
        const Tensor floats = ramp({count});
        const Tensor integers = ramp<std::int32_t>({count});
        EXPECT_TRUE(holds(load_bytes(*encode(floats, form), {.dialect = dialect}), floats));
        EXPECT_TRUE(holds(load_bytes(*encode(integers, form), {.dialect = dialect}), integers));
        EXPECT_TRUE(holds(
            load_bytes(*encode(floats, form), {.dialect = dialect, .convert_to = DType::float64}),
            ramp<double>({count})));
      }
    }
  }
}

TEST_F(Load, ReadsALargeListOfVarintsAsDecodeDoes) {
  Tensor values = ramp<std::int32_t>({many});
  std::ranges::fill(values.values<std::int32_t>().value().last(many / 2), -7);
  const std::string whole = *encode(values, {.encoding = Encoding::typed});
  values = ramp<std::int32_t>({10 * many});
  std::ranges::fill(values.values<std::int32_t>().value().subspan(many), -7);
  const std::string repeated = *encode(values, {.encoding = Encoding::compact});
  for (const std::string& wire : {whole, repeated}) {
    for (const DType dtype : {DType::int32, DType::int64, DType::float32}) {
      EXPECT_TRUE(
          holds(load_bytes(wire, {.convert_to = dtype}), *decode(wire, {.convert_to = dtype})));
    }
    EXPECT_TRUE(
        fails(load_bytes(wire, {.convert_to = DType::int8}), ErrorCode::lossy, "element 128"));
  }
  // The wire has the ramp and the first -7.
  const std::size_t implied = (9 * many - 1) * sizeof(std::int32_t);
  EXPECT_TRUE(holds(load_bytes(repeated, {.limits = {.max_fill_bytes = implied}}), values));
  EXPECT_TRUE(fails(load_bytes(repeated, {.limits = {.max_fill_bytes = implied - 1}}),
                    ErrorCode::limit_exceeded, "max_fill_bytes"));
}

TEST_F(Load, HeedsFieldsAfterALargePayload) {
  using namespace std::string_literals;
  const Tensor floats = ramp({many});
  const std::string wire = *encode(floats);
  const std::string now_int32 = "\x08\x03";
  const std::string long_unknown_field = "\xa2\x06\x80\x80\x01"s + std::string(16384, '\0');

  const Tensor same_bits = *to_tensor(*TensorView::of(DType::int32, {many}, floats.bytes()));
  EXPECT_TRUE(holds(load_bytes(wire + now_int32), same_bits));
  EXPECT_TRUE(holds(load_bytes(wire + now_int32 + long_unknown_field), same_bits));
  EXPECT_TRUE(fails(load_bytes(wire + "\x07"), ErrorCode::malformed, ""));
  EXPECT_TRUE(fails(load_bytes(wire.substr(0, wire.size() - 1)), ErrorCode::malformed, ""));
}

// Zeros are well-formed varints, so a scan of the unread middle would find nothing wrong there.
TEST_F(Load, ChecksALargeFieldThatHoldsNoneOfTheValues) {
  const Tensor integers = ramp<std::int32_t>({many});
  const std::string raw = *encode(integers);
  const std::string payload = raw.substr(raw.find('\x22'));
  std::string wire = *encode(integers, {.encoding = Encoding::typed}) + payload;
  EXPECT_TRUE(holds(load_bytes(wire), integers));
  wire.replace(150'000, 11, 11, '\xff');
  EXPECT_TRUE(fails(load_bytes(wire), ErrorCode::malformed, "varint"));
}

TEST_F(Load, ChecksBoolsAndLimitsOfALargePayload) {
  std::string wire = *encode(*Tensor::allocate(DType::boolean, {2 * many}));
  EXPECT_TRUE(fails(load_bytes(wire, {.limits = {.max_decoded_bytes = many}}),
                    ErrorCode::limit_exceeded, "max_decoded_bytes"));
  wire[many] = 2;
  const auto loaded = load_bytes(wire);
  ASSERT_TRUE(fails(loaded, ErrorCode::invalid_tensor, "bool"));
  EXPECT_EQ(loaded.error().offset, many);
}

TEST_F(Load, TellsNpyByItsContent) {
  EXPECT_TRUE(holds(load_bytes(file_content(numpy_file("fortran"))), ramp({2, 3, 4})));
  EXPECT_TRUE(holds(load_bytes(*encode_npy(ramp({many})), {.convert_to = DType::float64}),
                    ramp<double>({many})));
}

TEST_F(Load, ReadsAPipe) {
  const Tensor tensor = ramp({many});
  EXPECT_TRUE(holds(load_through_pipe(*encode(tensor)), tensor));
  EXPECT_TRUE(holds(load_through_pipe(*encode_npy(tensor)), tensor));
  EXPECT_TRUE(fails(load_through_pipe(""), ErrorCode::invalid_tensor, "dtype"));
}

TEST_F(Load, NamesTheFileInEveryError) {
  EXPECT_TRUE(fails(load(folder_ / "absent"), ErrorCode::io, "absent: cannot open the file"));
  EXPECT_TRUE(fails(map_file(folder_ / "absent"), ErrorCode::io, "absent: cannot open the file"));
  EXPECT_TRUE(fails(load(folder_.path()), ErrorCode::io, "directory"));
  EXPECT_TRUE(fails(map_file(folder_.write("bad", "\x07")), ErrorCode::malformed, "bad: "));
}

TEST_F(Load, RefusesAMessageOf2GiBUnread) {
  const auto file = folder_.write("huge", "");
  std::filesystem::resize_file(file, std::size_t{2} << 30);
  EXPECT_TRUE(fails(load(file), ErrorCode::limit_exceeded, "2 GiB"));
}

TEST_F(Load, TakesNoSecondCopyOfARawPayload) {
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) {
    GTEST_SKIP() << "ThreadSanitizer's own memory hides the peak";
  }
  constexpr std::size_t size = std::size_t{32} << 20;
  const Tensor tensor = Tensor::allocate(DType::int8, {size}).value();
  for (const auto& file : {folder_ / "large.pb", folder_ / "large.npy"}) {
    EXPECT_EXIT(exit_unless_peak_passes(size / 2, [&] { return save(file, tensor).has_value(); }),
                testing::ExitedWithCode(0), "");
    EXPECT_EXIT(exit_unless_peak_passes(size * 3 / 2, [&] { return load(file).has_value(); }),
                testing::ExitedWithCode(0), "");
  }
}

using MapFile = Load;

TEST_F(MapFile, MapsWhatSaveWroteAndOutlivesItsReplacement) {
  const Tensor tensor = ramp({3, 5});
  for (const auto& file : {folder_ / "a.pb", folder_ / "a.npy"}) {
    save(file, tensor).value();
    const auto mapped = map_file(file);
    save(file, ramp<double>({1})).value();
    ASSERT_TRUE(holds(mapped, tensor));
    EXPECT_TRUE(mapped->is_mapped());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(mapped->bytes().data()) % Tensor::alignment, 0U);
  }
}

TEST_F(MapFile, CopiesWhatCannotBeUsedWhereItLies) {
  const auto expect_copy = [](const Result<SharedTensor>& result, const Tensor& expected) {
    ASSERT_TRUE(holds(result, expected));
    EXPECT_FALSE(result->is_mapped());
  };
  const Tensor integers = ramp<std::int32_t>({7});
  expect_copy(map_file(folder_.write("a", *encode(integers, {.encoding = Encoding::typed}))),
              integers);
  expect_copy(map_file(numpy_file("fortran")), ramp({2, 3, 4}));
  expect_copy(map_file(numpy_file("big_endian")), ramp({2, 3, 4}));
  expect_copy(map_file(numpy_file("float32"), {.convert_to = DType::float64}),
              ramp<double>({2, 3, 4}));

  std::string bools = file_content(numpy_file("bool"));
  bools.back() = 2;
  EXPECT_EQ(map_file(folder_.write("b", bools)).value().is_mapped(), false);
  EXPECT_EQ(load(folder_ / "b").value().shape(), load(numpy_file("bool")).value().shape());
}

}  // namespace
}  // namespace tensorwire::test
