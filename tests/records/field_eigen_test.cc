#include "numbers3.pb.h"
#include "support/assertions.h"
#include "tensorwire/eigen.h"
#include "tensorwire/field.h"

namespace tensorwire::test {
namespace {

TEST(Field, GoesFromAndToEigenObjectsOfEitherStorageOrder) {
  const auto& type = *numbers::Proto3::descriptor();
  Eigen::MatrixXi sent(2, 3);
  sent << 1, 2, 3, 4, -5, 600;
  std::string wire;
  ASSERT_TRUE(succeeded(append_field(wire, type, "children[*].sint32s", sent)));
  numbers::Proto3 message;
  ASSERT_TRUE(message.ParseFromString(wire));
  EXPECT_EQ(message.children(1).sint32s(0), 4);

  Eigen::MatrixXi found;
  ASSERT_TRUE(succeeded(decode_field_into(wire, type, "children[*].sint32s", found)));
  EXPECT_TRUE(found == sent);
  ASSERT_TRUE(succeeded(decode_field_into(wire, type, "children[1].sint32s", found.row(0))));
  EXPECT_TRUE(found.row(0) == sent.row(1));
  EXPECT_TRUE(refused(decode_field_into(wire, type, "children[1].sint32s", found.col(0)),
                      ErrorCode::type_mismatch, "shape"));
}

}  // namespace
}  // namespace tensorwire::test
