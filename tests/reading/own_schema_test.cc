#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include "support/wire.h"
#include "tensorwire/inference.pb.h"
#include "tensorwire/tensor.pb.h"
#include "weights/models.h"

namespace tensorwire::test {
namespace {

using OwnSchema = ModelTest;

TEST_F(OwnSchema, KServeTensorsAreListedBesideTensorProtos) {
  google::protobuf::FileDescriptorSet set;
  proto::TensorProto::descriptor()->file()->CopyTo(set.add_file());
  proto::inference::ModelInferRequest::descriptor()->file()->CopyTo(set.add_file());
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"(name: "log.proto" dependency: ["tensorwire/tensor.proto", "tensorwire/inference.proto"]
         message_type { name: "Log"
           field { name: "label" number: 1 type_name: ".tensorwire.proto.TensorProto" }
           field { name: "call" number: 2
                   type_name: ".tensorwire.proto.inference.ModelInferRequest" } })",
      set.add_file()));

  const Tensor label = counting({2});
  const Tensor image = counting({100, 100});
  proto::inference::ModelInferRequest call;
  auto& input = *call.add_inputs();
  input.set_name("image");
  input.set_datatype("FP32");
  input.add_shape(100);
  input.add_shape(100);
  call.add_raw_input_contents(element_bytes(image));

  const auto log = folder_.write(
      "log.pb", bytes_field(1, encode(label).value()) + bytes_field(2, call.SerializeAsString()));
  const auto schema = folder_.write("log.desc", set.SerializeAsString());
  const Weights weights = open_weights(log, {.type = "Log", .descriptor_set = schema}).value();
  EXPECT_EQ(weights.entries().size(), 2U);
  EXPECT_EQ(outcome(weights.read("label")), identity(label));
  EXPECT_EQ(outcome(weights.read("image")), identity(image));
}

}  // namespace
}  // namespace tensorwire::test
