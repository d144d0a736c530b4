#include "support/assertions.h"
#include "support/mutation.h"
#include "support/random_message.h"
#include "support/reference_message.h"
#include "tensorwire/eager.pb.h"
#include "tensorwire/graph.pb.h"
#include "tensorwire/hydrosphere.pb.h"
#include "tensorwire/message.h"
#include "tensorwire/onnx.pb.h"
#include "tensorwire/runtime.pb.h"
#include "tensorwire/saved_model.pb.h"
#include "tensorwire/serving.pb.h"
#include "zoo.pb.h"

namespace tensorwire::test {
namespace {

struct RandomCase {
  const google::protobuf::Message* prototype;
  std::size_t fewest_tensors;
};

class MessageAgainstProtobuf : public testing::TestWithParam<RandomCase> {};

TEST_P(MessageAgainstProtobuf, ParsesAndRoundTripsAlike) {
  silence_protobuf();
  const google::protobuf::Message& prototype = *GetParam().prototype;
  RandomMessages messages(6);
  std::mt19937_64 random(7);
  std::size_t tensors = 0;
  for (int round = 0; round < 500; ++round) {
    std::string wire = messages.next(*prototype.GetDescriptor(), 2 + round % 5);
    if (round % 4 == 0) mutate(wire, random);
    const MessageComparison compared = compare_with_protobuf(wire, prototype);
    ASSERT_EQ(compared.difference, "") << "round " << round;
    tensors += compared.tensors;
  }
  EXPECT_GE(tensors, GetParam().fewest_tensors);
}

template <class Proto>
RandomCase random_case(std::size_t fewest_tensors) {
  return {&Proto::default_instance(), fewest_tensors};
}

INSTANTIATE_TEST_SUITE_P(
    Types, MessageAgainstProtobuf,
    testing::Values(random_case<zoo::Zoo>(500), random_case<proto::ClusterDef>(0),
                    random_case<proto::CostGraphDef>(0), random_case<proto::OpList>(30),
                    random_case<proto::eager::QueueResponse>(200), random_case<proto::GraphDef>(50),
                    random_case<proto::SavedModel>(5),
                    random_case<proto::serving::PredictRequest>(200),
                    random_case<proto::hydrosphere::TensorProto>(200),
                    random_case<proto::onnx::ModelProto>(100)),
    [](const auto& test) { return std::string(test.param.prototype->GetDescriptor()->name()); });

}  // namespace
}  // namespace tensorwire::test
