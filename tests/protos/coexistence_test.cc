#include <google/protobuf/descriptor.h>
#include <gtest/gtest.h>

#include "tensorflow/core/framework/tensor.pb.h"
#include "tensorwire/tensor.pb.h"

namespace tensorwire {
namespace {

// A clash of names or file paths would have ended this program before main.
TEST(Coexistence, BothLibrariesRegisterTheirOwnTensorProto) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  EXPECT_EQ(pool.FindMessageTypeByName("tensorflow.TensorProto"),
            tensorflow::TensorProto::descriptor());
  EXPECT_EQ(pool.FindMessageTypeByName("tensorwire.proto.TensorProto"),
            proto::TensorProto::descriptor());
}

TEST(Coexistence, EachLibraryReadsWhatTheOtherWrites) {
  tensorflow::TensorProto theirs;
  theirs.set_dtype(1);
  theirs.mutable_tensor_shape()->add_dim()->set_size(1);
  theirs.add_float_val(1.5F);

  proto::TensorProto ours;
  ASSERT_TRUE(ours.ParseFromString(theirs.SerializeAsString()));
  EXPECT_EQ(ours.dtype(), proto::DT_FLOAT);
  ours.mutable_tensor_shape()->mutable_dim(0)->set_size(2);
  ours.add_float_val(-2.0F);

  ASSERT_TRUE(theirs.ParseFromString(ours.SerializeAsString()));
  EXPECT_EQ(theirs.tensor_shape().dim(0).size(), 2);
  ASSERT_EQ(theirs.float_val_size(), 2);
  EXPECT_EQ(theirs.float_val(0), 1.5F);
  EXPECT_EQ(theirs.float_val(1), -2.0F);
}

}  // namespace
}  // namespace tensorwire
