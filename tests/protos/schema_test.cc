#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "support/corpus.h"

namespace tensorwire {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::DescriptorPool;
using google::protobuf::EnumDescriptor;
using google::protobuf::FieldDescriptor;

struct Upstream {
  std::string descriptor_set;
  std::string package;
  std::string shipped_package;
  std::vector<std::string> roots;
};

void PrintTo(const Upstream& upstream, std::ostream* out) { *out << upstream.package; }

/// All that decides how a field is written as bytes, text or JSON, by field number.
std::map<int, std::string> fields_of(const Descriptor& type) {
  std::map<int, std::string> fields;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    std::string& facts = fields[field.number()];
    facts.append(field.name()).append(" ").append(field.json_name());
    facts.append(" ").append(field.type_name());
    if (field.is_repeated()) facts += " repeated";
    if (field.is_packed()) facts += " packed";
    if (field.is_map()) facts += " map";
    if (field.has_presence()) facts += " presence";
    if (field.has_default_value()) facts += " default";
    if (const auto* oneof = field.real_containing_oneof()) facts.append(" ").append(oneof->name());
  }
  return fields;
}

std::map<std::string, int> values_of(const EnumDescriptor& type) {
  std::map<std::string, int> values;
  for (int i = 0; i < type.value_count(); ++i) {
    values.emplace(type.value(i)->name(), type.value(i)->number());
  }
  return values;
}

class Schemas : public testing::TestWithParam<Upstream> {
 protected:
  static std::string shipped_name(const Descriptor& type) {
    std::string name(type.full_name());
    const std::string& package = GetParam().package;
    if (name.starts_with(package)) name.replace(0, package.size(), GetParam().shipped_package);
    return name;
  }

  void expect_same(const Descriptor& theirs, const Descriptor& ours) {
    ASSERT_EQ(ours.full_name(), shipped_name(theirs));
    if (!visited_.insert(&theirs).second) return;
    auto our_fields = fields_of(ours);
    auto their_fields = fields_of(theirs);
    // The descriptors have only the part of Serving's messages that Predict's tensors need.
    if (std::string(theirs.full_name()).starts_with("tensorflow.serving.")) {
      std::erase_if(our_fields, [&](const auto& f) { return !their_fields.contains(f.first); });
    }
    // Servers disagree on this field's type, so we leave it unknown.
    if (theirs.name() == "ModelMetadataResponse") their_fields.erase(6);
    ASSERT_EQ(our_fields, their_fields) << theirs.full_name();
    for (int i = 0; i < theirs.enum_type_count(); ++i) {
      const EnumDescriptor* nested = ours.FindEnumTypeByName(theirs.enum_type(i)->name());
      ASSERT_NE(nested, nullptr) << theirs.enum_type(i)->full_name();
      EXPECT_EQ(values_of(*nested), values_of(*theirs.enum_type(i)));
    }
    for (int i = 0; i < theirs.field_count(); ++i) {
      const FieldDescriptor& field = *theirs.field(i);
      if (!their_fields.contains(field.number())) continue;
      const FieldDescriptor& shipped = *ours.FindFieldByNumber(field.number());
      if (field.enum_type() != nullptr) {
        auto our_values = values_of(*shipped.enum_type());
        // These are newer than the descriptors.
        for (const char* name : {"DT_INT2", "DT_UINT2", "DT_FLOAT4_E2M1FN"}) our_values.erase(name);
        EXPECT_EQ(our_values, values_of(*field.enum_type()));
      } else if (field.message_type() != nullptr) {
        expect_same(*field.message_type(), *shipped.message_type());
      }
    }
  }

 private:
  std::set<const Descriptor*> visited_;
};

TEST_P(Schemas, MatchUpstreamInEveryFieldThatARootLeadsTo) {
  const auto path = test::outside_data() / GetParam().descriptor_set;
  if (!std::filesystem::exists(test::outside_data())) {
    GTEST_SKIP() << "no upstream descriptors at " << path;
  }
  std::ifstream file(path, std::ios::binary);
  google::protobuf::FileDescriptorSet files;
  ASSERT_TRUE(files.ParseFromIstream(&file)) << path;
  DescriptorPool pool;
  for (const auto& schema : files.file()) ASSERT_NE(pool.BuildFile(schema), nullptr);

  for (const std::string& root : GetParam().roots) {
    const Descriptor* theirs = pool.FindMessageTypeByName(GetParam().package + "." + root);
    ASSERT_NE(theirs, nullptr) << root;
    const Descriptor* ours =
        DescriptorPool::generated_pool()->FindMessageTypeByName(shipped_name(*theirs));
    ASSERT_NE(ours, nullptr) << root;
    expect_same(*theirs, *ours);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Shipped, Schemas,
    testing::Values(Upstream{"messages/tensorflow.desc",
                             "tensorflow",
                             "tensorwire.proto",
                             {"SavedModel", "OpList", "ClusterDef", "CostGraphDef", "Event",
                              "eager.EnqueueResponse", "serving.PredictionLog"}},
                    Upstream{"messages/hydrosphere.desc",
                             "hydrosphere.tensorflow",
                             "tensorwire.proto.hydrosphere",
                             {"TensorProto"}},
                    Upstream{
                        "kserve/inference.desc",
                        "inference",
                        "tensorwire.proto.inference",
                        {"ModelInferRequest", "ModelStreamInferResponse", "ModelMetadataRequest",
                         "ModelMetadataResponse", "ModelReadyRequest", "ModelReadyResponse",
                         "ServerLiveResponse", "ServerReadyResponse", "ServerMetadataResponse"}},
                    Upstream{"onnx/onnx.desc",
                             "onnx",
                             "tensorwire.proto.onnx",
                             {"ModelProto", "SequenceProto", "MapProto", "OptionalProto"}}));

}  // namespace
}  // namespace tensorwire
