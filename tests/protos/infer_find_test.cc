// KServe's tensors through find_tensors, which needs no gRPC.

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <string>
#include <vector>

#include "support/assertions.h"
#include "support/corpus.h"
#include "support/slices.h"
#include "support/wire.h"
#include "tensorwire/inference.pb.h"
#include "tensorwire/message.h"
#include "tensorwire/tensor.pb.h"

namespace tensorwire::test {
namespace {

namespace kserve = proto::inference;

std::string kserve_input(const std::string& name, const std::string& datatype,
                         const std::vector<std::int64_t>& shape, const std::string& more = "") {
  return bytes_field(
      5, bytes_field(1, name) + bytes_field(2, datatype) + bytes_field(3, varints(shape)) + more);
}

std::string contents(std::uint32_t number, const std::string& values) {
  return bytes_field(5, bytes_field(number, values));
}

Result<std::vector<TensorRef>> inputs_in(const std::string& wire,
                                         const DecodeOptions& options = {}) {
  return find_tensors(wire, *kserve::ModelInferRequest::descriptor(), options);
}

TEST(InferFind, GivesPathsNamesAndInfo) {
  const std::string wire = kserve_input("a", "FP32", {2}) + kserve_input("b", "BYTES", {1, 1}) +
                           bytes_field(7, raw<float>({1, 2})) +
                           bytes_field(7, raw<std::uint32_t>({2}) + "hi");
  const auto refs = inputs_in(wire).value();
  ASSERT_EQ(refs.size(), 2U);
  EXPECT_EQ(refs[1].path, "inputs[1]");
  EXPECT_EQ(refs[1].name, "b");
  EXPECT_EQ(refs[1].info.shape, Shape(1, 1));
  EXPECT_EQ(refs[1].info.encoding, Encoding::raw);
  EXPECT_EQ(refs[1].info.decoded_size, 10U);
  EXPECT_EQ(outcome(refs[1].map()), outcome(Tensor::from_strings({"hi"}, {1, 1})));
  EXPECT_TRUE(succeeded(check_limits(refs, {.max_decoded_bytes = 18})));
  EXPECT_TRUE(refused(check_limits(refs, {.max_decoded_bytes = 17}), ErrorCode::limit_exceeded,
                      R"(inputs[1] "b")"));
  EXPECT_TRUE(refused(inputs_in(wire, {.limits = {.max_tensors = 1}}), ErrorCode::limit_exceeded));

  kserve::ModelInferRequest rest;
  EXPECT_EQ(parse(wire, rest).value().size(), 0U);
  EXPECT_EQ(rest.raw_input_contents_size(), 2);
}

TEST(InferFind, DecodesIntoTheCallersMemoryWithConversion) {
  const std::string wire = kserve_input("a", "INT16", {3}, contents(2, varints({-7, 0, 300})));
  const TensorRef ref = inputs_in(wire).value()[0];
  std::array<std::int16_t, 4> narrow{9, 9, 9, 9};
  EXPECT_EQ(ref.decode_into(narrow).value(), Shape{3});
  EXPECT_EQ(narrow, (std::array<std::int16_t, 4>{-7, 0, 300, 9}));

  std::array<float, 3> floats{};
  EXPECT_TRUE(refused(ref.decode_into(floats), ErrorCode::type_mismatch, "int16"));
  const Buffer buffer{DType::float32, std::as_writable_bytes(std::span(floats))};
  ASSERT_TRUE(succeeded(ref.decode_into(buffer, {.convert_to = DType::float32})));
  EXPECT_EQ(floats, (std::array<float, 3>{-7, 0, 300}));
}

TEST(InferFind, AValueMustFitItsDatatypeEvenIfItIsThenWidened) {
  std::vector<std::int64_t> values(5000, 1);
  values[4000] = 300;
  const std::string wire = kserve_input("a", "INT8", {5000}, contents(2, varints(values)));
  const TensorRef ref = inputs_in(wire).value()[0];
  EXPECT_TRUE(refused(ref.decode(), ErrorCode::lossy, "300"));
  EXPECT_TRUE(refused(ref.decode({.convert_to = DType::int64}), ErrorCode::lossy, "300"));
}

TEST(InferFind, ViewsRawBytesWhereTheyLie) {
  const std::string wire = kserve_input("a", "UINT8", {3}) + bytes_field(7, "xyz");
  const auto view = inputs_in(wire).value()[0].view().value();
  EXPECT_EQ(static_cast<const void*>(view.bytes().data()), &wire[wire.size() - 3]);

  const std::string typed = kserve_input("a", "UINT8", {1}, contents(4, varints({1})));
  EXPECT_TRUE(refused(inputs_in(typed).value()[0].view(), ErrorCode::not_viewable, "varints"));
}

TEST(InferFind, AnyRawByteButZeroIsTrue) {
  const std::string wire = kserve_input("a", "BOOL", {3}) + bytes_field(7, raw<char>({0, 2, 1}));
  const Tensor tensor = inputs_in(wire).value()[0].decode().value();
  EXPECT_EQ(element_bytes(tensor), raw<char>({0, 1, 1}));
}

TEST(InferFind, AResponseInAStreamMayComeInPieces) {
  const std::string wire =
      bytes_field(2, kserve_input("a", "UINT8", {1})) + bytes_field(2, bytes_field(6, "x"));
  const auto refs = find_tensors(wire, *kserve::ModelStreamInferResponse::descriptor()).value();
  ASSERT_EQ(refs.size(), 1U);
  EXPECT_EQ(refs[0].path, "infer_response.outputs[0]");
  EXPECT_EQ(outcome(refs[0].decode()), "uint8[1]x");
}

TEST(InferFind, AMessageMayHoldTensorProtosAndRequestsAtAnyDepth) {
  google::protobuf::FileDescriptorProto file;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"(name: "log.proto" dependency: "tensorwire/inference.proto"
         dependency: "tensorwire/tensor.proto"
         message_type {
           name: "Log"
           field { name: "label" number: 1 type_name: ".tensorwire.proto.TensorProto" }
           field { name: "request" number: 2
                   type_name: ".tensorwire.proto.inference.ModelInferRequest" }
           field { name: "older" number: 3 label: LABEL_REPEATED type_name: ".Log" } })",
      &file));
  google::protobuf::DescriptorPool pool(proto::TensorProto::descriptor()->file()->pool());
  const auto& log = *pool.BuildFile(file)->message_type(0);
  const std::string request = bytes_field(2, kserve_input("a", "UINT8", {1}) + bytes_field(7, "x"));
  const std::string wire = request + bytes_field(1, tf_floats({1})) + bytes_field(3, request);

  const auto refs = find_tensors(wire, log).value();
  ASSERT_EQ(refs.size(), 3U);
  EXPECT_EQ(refs[0].path, "request.inputs[0]");
  EXPECT_EQ(outcome(refs[1].decode()), outcome(decode(tf_floats({1}))));
  EXPECT_EQ(refs[2].path, "older[0].request.inputs[0]");
  EXPECT_EQ(outcome(refs[2].decode()), "uint8[1]x");
  EXPECT_TRUE(succeeded(check_limits(refs, {.max_decoded_bytes = 6})));
  EXPECT_TRUE(refused(check_limits(refs, {.max_decoded_bytes = 5}), ErrorCode::limit_exceeded));
  EXPECT_TRUE(
      refused(find_tensors(wire, log, {.limits = {.max_tensors = 2}}), ErrorCode::limit_exceeded));
}

class InferCorpus : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(outside_data())) GTEST_SKIP() << "no corpus at " << folder_;
  }

  /// Each tensor as a row of the manifest, less the file and the type.
  Result<std::vector<std::string>> rows_of(const std::string& file, const std::string& type,
                                           std::size_t slice_size) const {
    const auto* pool = kserve::ModelInferRequest::descriptor()->file()->pool();
    const Sliced sliced = Sliced::every(file_content(folder_ / file), slice_size);
    auto refs =
        find_tensors(sliced.slices(), *pool->FindMessageTypeByName("tensorwire.proto." + type));
    if (!refs) return refs.error();
    std::vector<std::string> rows;
    for (const TensorRef& ref : *refs) {
      const auto tensor = ref.decode();
      if (!tensor && !ref.info.external) return tensor.error();
      rows.push_back(ref.name + std::string(to_string(ref.info.dtype)) + to_string(ref.info.shape) +
                     (tensor ? checksum(*tensor) : "-"));
    }
    if (rows.empty()) rows.emplace_back("----");
    return rows;
  }

  const std::filesystem::path folder_ = outside_data() / "kserve";
};

TEST_F(InferCorpus, MatchesTheManifestWholeAndInSlices) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> expected;
  for (const auto& row : read_table(folder_ / "manifest.tsv")) {
    expected[{row[0], row[1]}].push_back(row[2] + row[3] + row[4] + row[5]);
  }
  ASSERT_GT(expected.size(), 60U);
  for (const auto& [file, rows] : expected) {
    for (const std::size_t slice_size : {SIZE_MAX, std::size_t{3}, std::size_t{61}}) {
      const auto found = rows_of(file.first, file.second, slice_size);
      ASSERT_TRUE(succeeded(found)) << file.first;
      EXPECT_EQ(*found, rows) << file.first;
    }
  }
}

TEST_F(InferCorpus, RefusesEveryBadFile) {
  const auto table = read_table(folder_ / "errors.tsv");
  ASSERT_GT(table.size(), 30U);
  for (const auto& row : table) {
    for (const std::size_t slice_size : {SIZE_MAX, std::size_t{3}}) {
      const auto found = rows_of(row[0], row[1], slice_size);
      ASSERT_FALSE(found) << row[0];
      EXPECT_NE(found.error().code, ErrorCode::out_of_memory) << row[0];
    }
  }
}

}  // namespace
}  // namespace tensorwire::test
