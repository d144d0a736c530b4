#include "support/assertions.h"
#include "support/corpus.h"
#include "support/guarded_buffer.h"
#include "support/slices.h"

namespace tensorwire::test {
namespace {

struct TfCase {
  std::string file, verdict, dtype, shape, crc32, note, wire;
};

const std::vector<TfCase>& tf_cases() {
  static const auto cases = [] {
    std::vector<TfCase> all;
    for (const auto& row : read_table(own_data() / "tf" / "manifest.tsv")) {
      all.push_back({row[0], row[1], row[2], row[3], row[4], row[5],
                     file_content(own_data() / "tf" / row[0])});
    }
    return all;
  }();
  return cases;
}

void expect_listed_tensor(const TfCase& listed, const Result<Tensor>& tensor) {
  ASSERT_TRUE(succeeded(tensor));
  EXPECT_EQ(to_string(tensor->dtype()), listed.dtype);
  EXPECT_EQ(to_string(tensor->shape()), listed.shape);
  EXPECT_EQ(checksum(*tensor), listed.crc32);
}

void expect_listed_verdict(const TfCase& listed, Bytes wire) {
  const auto strict = decode(wire);
  const auto lenient = decode(wire, {.lenient = true});
  if (listed.verdict == "ok" || listed.verdict == "lossy") expect_listed_tensor(listed, lenient);
  if (listed.verdict == "ok") {
    expect_listed_tensor(listed, strict);
  } else if (listed.verdict == "lossy") {
    EXPECT_TRUE(refused(strict, ErrorCode::lossy, "lenient"));
  } else if (listed.verdict == "unsupported") {
    EXPECT_TRUE(refused(lenient, ErrorCode::unsupported, listed.dtype));
    EXPECT_EQ(to_string(inspect(wire).value().shape), listed.shape);
  } else {
    ASSERT_FALSE(strict);
    ASSERT_FALSE(lenient);
    const Error& error = strict.error();
    EXPECT_LE(error.offset, wire.size());
    const ErrorCode stage =
        listed.note.starts_with("bad protobuf") ? ErrorCode::malformed : ErrorCode::invalid_tensor;
    const bool at_a_limit = error.code == ErrorCode::limit_exceeded &&
                            error.message.find("Limits::max_") != std::string::npos;
    EXPECT_TRUE(error.code == stage || at_a_limit) << describe(error);
  }
}

TEST(TfConformance, EveryCaseGetsItsVerdictAndBits) {
  ASSERT_EQ(tf_cases().size(), 326U);
  for (const TfCase& listed : tf_cases()) {
    SCOPED_TRACE(listed.file);
    for (const Guard guard : {Guard::after, Guard::before}) {
      const GuardedBuffer wire(std::as_bytes(std::span(listed.wire)), guard);
      expect_listed_verdict(listed, wire.bytes());
    }
  }
}

TEST(TfConformance, CuttingTheInputChangesNeitherBitsNorErrors) {
  std::mt19937_64 random(1);
  for (const TfCase& listed : tf_cases()) {
    const DecodeOptions options{.lenient = listed.verdict == "lossy"};
    const std::string whole = outcome(decode(listed.wire, options));
    const auto same = [&](const Sliced& input) {
      return outcome(decode(input.slices(), options)) == whole;
    };
    ASSERT_TRUE(same(Sliced::every(listed.wire, 1))) << listed.file;
    const bool is_long = listed.wire.size() > 2000;
    for (std::size_t cut = 0; cut < (is_long ? 20 : listed.wire.size()); ++cut) {
      const std::size_t at = is_long ? random() % listed.wire.size() : cut;
      ASSERT_TRUE(same(Sliced::at(listed.wire, at))) << listed.file << " cut at " << at;
    }
    for (int round = 0; round < 4; ++round) {
      ASSERT_TRUE(same(Sliced::randomly(listed.wire, random))) << listed.file;
    }
  }
}

TEST(TfConformance, ReusedTensorsViewsAndInspectAgreeWithDecode) {
  Tensor reused;
  int viewed = 0;
  for (const TfCase& listed : tf_cases()) {
    SCOPED_TRACE(listed.file);
    const auto fresh = decode(listed.wire);
    const auto status = decode_into(listed.wire, reused);
    ASSERT_EQ(status ? identity(reused) : describe(status.error()), outcome(fresh));
    if (const auto in_place = view(listed.wire)) {
      ++viewed;
      EXPECT_EQ(outcome(in_place), outcome(fresh));
    } else if (fresh) {
      EXPECT_TRUE(refused(in_place, ErrorCode::not_viewable));
    }
    if (!fresh) continue;
    const TensorInfo info = inspect(listed.wire).value();
    EXPECT_EQ(info.dtype, fresh->dtype());
    EXPECT_EQ(info.shape, fresh->shape());
    EXPECT_EQ(info.wire_size, listed.wire.size());
    EXPECT_GE(info.decoded_size, element_bytes(*fresh).size());
  }
  EXPECT_GT(viewed, 20);
}

TEST(TfConformance, WritesTheBytesThatTensorFlowWrote) {
  int compared = 0;
  for (const TfCase& listed : tf_cases()) {
    const bool splat = listed.file.find("splat") != std::string::npos;
    const bool by_tensorflow = listed.file.starts_with("make_tensor_proto-") ||
                               listed.file.starts_with("serialize_tensor-");
    if (!by_tensorflow) continue;
    const Encoding encoding = splat ? Encoding::compact : inspect(listed.wire).value().encoding;
    EXPECT_EQ(encode(decode(listed.wire).value(), {.encoding = encoding}).value(), listed.wire)
        << listed.file;
    ++compared;
  }
  EXPECT_EQ(compared, 21);
}

TEST(TfConformance, PadsAsTheCasesThatTensorFlowAccepted) {
  int compared = 0;
  for (const TfCase& listed : tf_cases()) {
    if (!listed.file.starts_with("aligned-64")) continue;
    EXPECT_EQ(encode(decode(listed.wire).value(), {.align = true}).value(), listed.wire)
        << listed.file;
    ++compared;
  }
  EXPECT_EQ(compared, 3);
}

}  // namespace
}  // namespace tensorwire::test
