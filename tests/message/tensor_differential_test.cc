#include "support/assertions.h"
#include "support/corpus.h"
#include "support/mutation.h"
#include "support/random_tensor.h"
#include "support/reference_tensor.h"
#include "tensorwire/hydrosphere.pb.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/tensor.pb.h"

namespace tensorwire::test {
namespace {

template <class Proto>
class AgainstProtobuf : public testing::Test {
 protected:
  AgainstProtobuf() { silence_protobuf(); }

  Dialect dialect = tensor_dialect(*Proto::descriptor()).value();
  std::mt19937_64 random{5};
};

using TensorProtos =
    testing::Types<proto::TensorProto, proto::hydrosphere::TensorProto, proto::onnx::TensorProto>;
TYPED_TEST_SUITE(AgainstProtobuf, TensorProtos, );

TYPED_TEST(AgainstProtobuf, WritesItsBytesAndReadsThemBack) {
  for (int round = 0; round < 600; ++round) {
    const Tensor tensor = random_tensor(this->dialect, this->random);
    for (const Encoding encoding : {Encoding::raw, Encoding::typed}) {
      SCOPED_TRACE(std::string(to_string(tensor.dtype())) + to_string(tensor.shape()));
      TypeParam message;
      write_reference(tensor, encoding, message);
      EncodeOptions options{this->dialect, encoding};
      if constexpr (requires { message.set_name(""); }) message.set_name(options.name = "weight");
      const std::string wire = message.SerializeAsString();
      ASSERT_EQ(encode(tensor, options).value(), wire);
      ASSERT_EQ(outcome(decode(wire, {this->dialect})), identity(tensor));
    }
  }
}

TYPED_TEST(AgainstProtobuf, PaddedAndCompactOutputParsesToTheSameTensor) {
  for (int round = 0; round < 300; ++round) {
    const Tensor tensor = random_tensor(this->dialect, this->random);
    TypeParam message;
    ASSERT_TRUE(
        message.ParseFromString(encode(tensor, {.dialect = this->dialect, .align = true}).value()));
    ASSERT_EQ(message.SerializeAsString(), encode(tensor, {this->dialect}).value());
    ASSERT_TRUE(
        message.ParseFromString(encode(tensor, {this->dialect, Encoding::compact}).value()));
    ASSERT_EQ(read_reference(message).identity, identity(tensor));
  }
}

TYPED_TEST(AgainstProtobuf, DamagedInputGetsTheSameVerdict) {
  int accepted = 0;
  for (int round = 0; round < 10000; ++round) {
    const std::vector<DType> dtypes = dtypes_of(this->dialect);
    const DType dtype = dtypes[this->random() % dtypes.size()];
    const Tensor tensor = random_tensor(dtype, Shape{this->random() % 40}, this->random);
    const auto encoding = static_cast<Encoding>(this->random() % 4);
    std::string wire = encode(tensor, {this->dialect, encoding}).value();
    for (auto changes = 1 + this->random() % 3; changes > 0; --changes) mutate(wire, this->random);
    TypeParam message;
    ASSERT_EQ(decoding_difference(wire, message), "") << testing::PrintToString(wire);
    accepted += inspect(wire, {this->dialect}) ? 1 : 0;
  }
  EXPECT_GT(accepted, 2000);
}

TEST(TheReference, AgreesWithTensorFlowOnEveryListedCase) {
  silence_protobuf();
  for (const auto& row : read_table(own_data() / "tf" / "manifest.tsv")) {
    proto::TensorProto message;
    EXPECT_EQ(decoding_difference(file_content(own_data() / "tf" / row[0]), message), "") << row[0];
  }
}

// Sequences and optionals lie among the tensors, under the same kind of name.
bool is_plain_tensor(const std::filesystem::path& file) {
  proto::onnx::ModelProto model;
  const std::filesystem::path model_file = file.parent_path().parent_path() / "model.onnx";
  if (!model.ParseFromString(file_content(model_file))) throw std::runtime_error(model_file);
  const std::string name = file.stem();
  const auto& values = name.starts_with("input") ? model.graph().input() : model.graph().output();
  return values.at(std::stoi(name.substr(name.find('_') + 1))).type().has_tensor_type();
}

TEST(OnnxBackendData, EveryPlainTensorDecodesToWhatProtobufReads) {
  const std::filesystem::path installed = "/usr/share/libonnx-testdata/data";
  if (!std::filesystem::exists(installed)) GTEST_SKIP() << "libonnx-testdata is not installed";
  int tensors = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(installed)) {
    if (entry.path().extension() != ".pb" || !is_plain_tensor(entry.path())) continue;
    const std::string wire = file_content(entry.path());
    proto::onnx::TensorProto message;
    ASSERT_TRUE(message.ParseFromString(wire));
    ASSERT_EQ(outcome(decode(wire, {Dialect::onnx})), read_reference(message).identity) << entry;
    ASSERT_EQ(inspect(wire, {Dialect::onnx}).value().name, message.name());
    ++tensors;
  }
  std::cout << tensors << " tensors compared\n";
  EXPECT_GT(tensors, 3000);
}

}  // namespace
}  // namespace tensorwire::test
