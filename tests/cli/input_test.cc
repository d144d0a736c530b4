#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "cli/command.h"

namespace tensorwire::test {
namespace {

using namespace std::literals;

using Inputs = CommandTest;

constexpr std::string_view text_tensor =
    "# by hand\r\ndtype: DT_FLOAT\r\ntensor_shape { dim { size: 2 } }\r\nfloat_val: [1.5, 2]\r\n";
constexpr std::string_view json_tensor =
    R"( {"dtype": "DT_FLOAT", "tensorShape": {"dim": [{"size": "2"}]}, "float_val": [1.5, 2]})";

std::string widened(std::string_view ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += {big_endian ? '\0' : c, big_endian ? c : '\0'};
  return wide;
}

TEST_F(Inputs, TextFormatAndJsonAreReadInAnyEncoding) {
  for (const std::string_view text : {text_tensor, json_tensor}) {
    for (const std::string& content :
         {std::string(text), "\xef\xbb\xbf" + std::string(text), "\xff\xfe" + widened(text, false),
          "\xfe\xff" + widened(text, true), widened(text, false)}) {
      EXPECT_TRUE(prints(run_on("show", content), "float32 [2]\n[1.5   2]\n"));
    }
  }
}

TEST_F(Inputs, AMistakeInTextIsPlacedAndNeverReadAsZeros) {
  const std::string typo = "dtype: DT_FLOAT\nfloat_vals: 1\n";
  EXPECT_TRUE(refuses(run_on("list", typo), "as tensorflow.TensorProto, line 2"));
  EXPECT_TRUE(refuses(run_on("list", typo), "--lenient"));
  EXPECT_TRUE(prints(run_on("list", typo, {"--lenient"}), "float32"));
  EXPECT_TRUE(refuses(run_on("list", R"({"dtype": 1, "floatVals": [1]})"), "floatVals"));
  EXPECT_TRUE(
      refuses(run_on("list", "x,y\n1,2\n"), "starts as no known message does, with \"x,y\""));
}

TEST_F(Inputs, TextMaySpellOutAnAny) {
  const auto meta_graph = [](const std::string& type) {
    return "meta_info_def { any_info { [type.googleapis.com/" + type + "] { filename: 'a' } } }" +
           "graph_def { " + const_node("x") + " }";
  };
  EXPECT_TRUE(prints(run_on("list", meta_graph("tensorflow.AssetFileDef")), "1 tensor"));
  EXPECT_TRUE(refuses(run_on("list", meta_graph("own.Notes")), "--lenient"));
  EXPECT_TRUE(prints(run_on("list", meta_graph("own.Notes"), {"--lenient"}), "1 tensor"));
}

TEST_F(Inputs, OtherKindsOfFileAreNamed) {
  const std::pair<std::string_view, std::string_view> kinds[] = {
      {"", "it is empty"},
      {"\xef\xbb\xbf \r\n", "it is empty"},
      {"\x1f\x8b\x08\0\0\0\0\0"sv, "gzip"},
      {"PK\3\4\x14\0\0\0"sv, "zip archive"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS"},
      {"\n\n<!DOCTYPE html>\n<html>", "HTML"},
      {"\x1c\0\0\0TFL3\x14\0"sv, "TensorFlow Lite"},
      {"\xff\xfe\x08\0\x01\0\x12\0"sv, "PowerShell"},
      {"\x07\x01\x02", "name its type with --type"},
  };
  for (const auto& [content, words] : kinds) EXPECT_TRUE(refuses(run_on("list", content), words));
  EXPECT_TRUE(refuses(run_on("list", kinds[2].first, {"--type", "onnx.ModelProto"}), "gzip"));
  EXPECT_TRUE(refuses(run_command({"list", folder_ / "absent"}), "absent: cannot open the file"));
}

TEST_F(Inputs, ASavedModelFolderStandsForItsModel) {
  folder_.write("serving/7/saved_model.pbtxt",
                "meta_graphs { graph_def { " + const_node("seven") + " } }");
  EXPECT_TRUE(
      prints(run_command({"list", folder_ / "serving/7"}), "tensorflow.SavedModel: 1 tensor"));
  folder_.write("serving/7/variables/variables.index", "");
  const Outcome listed = run_command({"list", folder_ / "serving/7"});
  EXPECT_EQ(listed.status, 1);
  EXPECT_NE(listed.err.find("variables.index is missing or empty"), std::string::npos) << listed;
  EXPECT_TRUE(refuses(run_command({"list", folder_ / "serving"}), "serving/7"));
}

TEST_F(Inputs, TheContentDecidesTheTypeAndNotTheName) {
  const auto misnamed = folder_.write("saved_model.pb", file_content(graph_));
  EXPECT_TRUE(prints(run_command({"list", misnamed}), "tensorflow.GraphDef: 4 tensors"));
}

TEST_F(Inputs, AnAmbiguousFileIsReadOnlyIfEveryTypeGivesTheSameTensors) {
  const std::string_view one_onnx_tensor_in_field_3 = "\x10\x01\x1a\x05\x10\x02\x4a\x01\x07";
  EXPECT_TRUE(prints(run_on("list", one_onnx_tensor_in_field_3), "1 tensor"));
  EXPECT_TRUE(prints(run_on("list", one_onnx_tensor_in_field_3, {"--type", "onnx.OptionalProto"}),
                     "tensor_value "));
  EXPECT_TRUE(refuses(run_on("list", "\x0a\x09no_tensor\x10\x01"),
                      "--type: onnx.SequenceProto, onnx.OptionalProto\n"));
}

TEST_F(Inputs, AWrongTypeIsPointedOut) {
  for (const char* type : {"onnx.ModelProto", "tensorflow.SavedModel", "tensorflow.TensorProto"}) {
    const Outcome outcome = run_command({"list", graph_, "--type", type});
    EXPECT_NE(outcome.err.find("it looks like tensorflow.GraphDef"), std::string::npos) << outcome;
  }
}

TEST_F(Inputs, TruncationAndDamageOutsideTensorsAreReported) {
  std::string graph = file_content(graph_);
  EXPECT_TRUE(refuses(run_on("list", graph.substr(0, 900)), "it is truncated"));
  graph += "\x22\x01\x07";  // into `versions`, where no tensor can be
  EXPECT_TRUE(refuses(run_on("list", graph), "a field is malformed in VersionDef"));
}

TEST_F(Inputs, StandardInputMayBeAFileOrAPipe) {
  const std::string expected = run_command({"list", graph_, "--checksum"}).out;
  EXPECT_TRUE(prints(run_command({"list", "-", "--checksum"}, {.input = graph_}), expected));
  EXPECT_TRUE(refuses(run_command({"list", "-"}), "standard input: it is empty"));

  const std::string pipe = folder_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::jthread writer([&] { folder_.write("pipe", file_content(graph_)); });
  EXPECT_TRUE(prints(run_command({"list", "-", "--checksum"}, {.input = pipe}), expected));
}

TEST_F(Inputs, ADescriptorSetGivesTheUsersOwnTypes) {
  const auto set_importing = [&](const std::string& import) {
    google::protobuf::FileDescriptorSet set;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
        "file { name: 'own.proto' package: 'own' dependency: '" + import + R"('
           message_type { name: 'Batch' field { name: 'images' number: 9 label: LABEL_REPEATED
             type: TYPE_MESSAGE type_name: '.tensorwire.proto.TensorProto' } } })",
        &set));
    return Arguments{"--descriptor-set", folder_.write("own.desc", set.SerializeAsString())};
  };
  const std::string_view batch = "\x4a\x02\x08\x01";
  EXPECT_TRUE(prints(run_on("list", batch, set_importing("tensorwire/tensor.proto")), "images[0]"));
  EXPECT_TRUE(refuses(run_on("list", batch, set_importing("absent.proto")), "--include_imports"));
  EXPECT_TRUE(refuses(run_on("list", batch, {"--descriptor-set", graph_}), "not a descriptor set"));
}

TEST_F(Inputs, ExternalDataIsBesideTheModel) {
  const std::string model = folder_.write("model/net.txtpb", R"(ir_version: 9 graph { initializer {
      name: "conv1.weight" dims: 3 data_type: 2 data_location: EXTERNAL
      external_data { key: "location" value: "weights.bin" } } })");
  EXPECT_NE(run_command({"list", model}).out.find("uint8  [3]    BAD"), std::string::npos);
  EXPECT_TRUE(refuses(run_command({"show", model}), "weights.bin"));

  folder_.write("model/weights.bin", "\1\2\3");
  EXPECT_TRUE(prints(run_command({"list", model}), "external"));
  EXPECT_TRUE(prints(run_command({"show", model, "--tensor", "conv1.weight"}), "[1 2 3]"));
  EXPECT_TRUE(refuses(run_command({"show", "-"}, {.input = model}), "--data-dir"));
  EXPECT_TRUE(prints(run_command({"show", "-", "--data-dir", folder_ / "model"}, {.input = model}),
                     "[1 2 3]"));
}

TEST_F(Inputs, LimitsAreSummedOverAMessage) {
  const std::string zeros = "dtype: DT_INT8 tensor_shape { dim { size: 600 } }";
  const std::string two = const_node("a", zeros) + const_node("b", zeros);
  EXPECT_TRUE(prints(run_on("list", two, {"--checksum", "--max-bytes", "1200"})));
  EXPECT_TRUE(prints(run_on("show", two, {"--tensor", "b", "--max-bytes", "1k"})));
  EXPECT_TRUE(
      refuses(run_on("list", two, {"--checksum", "--max-bytes", "1k"}), "--max-bytes is 1024"));
  EXPECT_TRUE(refuses(run_on("show", two, {"--max-bytes", "1KiB"}), "node[1]"));
  EXPECT_TRUE(refuses(run_on("extract", two, {folder_ / "out", "--max-bytes=1k"}), "--max-bytes"));
  EXPECT_FALSE(exists(folder_ / "out"));

  const std::string_view terabytes = "dtype: DT_FLOAT tensor_shape { dim { size: 1099511627776 } }";
  EXPECT_TRUE(prints(run_on("list", terabytes), "4.0 TiB"));
  EXPECT_TRUE(refuses(run_on("show", terabytes), "--max-bytes"));
}

}  // namespace
}  // namespace tensorwire::test
