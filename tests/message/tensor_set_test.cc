#include <algorithm>
#include <random>

#include "message/graphs.h"
#include "tensorwire/onnx.pb.h"

namespace tensorwire::test {
namespace {

struct ModelEntry {
  std::string path, name;
  float value;
  bool is_nested;
};

std::optional<float> value_in(const SharedTensor* tensor) {
  return tensor == nullptr ? std::nullopt : std::optional(elements<float>(*tensor)[0]);
}

std::optional<float> value_named(const std::vector<ModelEntry>& model, const std::string& name) {
  const ModelEntry* best = nullptr;
  for (const ModelEntry& entry : model) {
    if (entry.name == name && (best == nullptr || (best->is_nested && !entry.is_nested)))
      best = &entry;
  }
  return best == nullptr ? std::nullopt : std::optional(best->value);
}

// It grows past the size from which names are indexed, and shrinks again.
TEST(TensorSet, AgreesWithAPlainListThroughAnyEdits) {
  std::mt19937_64 random(8);
  TensorSet tensors;
  std::vector<ModelEntry> model;
  for (int round = 0; round < 8000; ++round) {
    const std::string name = std::to_string(random() % 300);
    const bool is_nested = random() % 2 == 0;
    const std::string path = key_path(is_nested ? "outer.map" : "map", name);
    const auto known = std::ranges::find(model, path, &ModelEntry::path);
    ASSERT_EQ(value_in(tensors.find(path)),
              known == model.end() ? std::nullopt : std::optional(known->value));
    ASSERT_EQ(value_in(tensors.find_by_name(name)), value_named(model, name));
    const auto value = static_cast<float>(round);
    if (random() % 8 < (round / 2000 % 2 == 0 ? 2U : 7U)) {
      ASSERT_EQ(tensors.erase(path), known != model.end());
      if (known != model.end()) model.erase(known);
    } else {
      tensors.set(path, floats({value}));
      (known == model.end() ? model.emplace_back() : *known) = {path, name, value, is_nested};
    }
    ASSERT_EQ(tensors.size(), model.size());
    if (random() % 200 == 0) tensors = TensorSet(tensors);
    if (random() % 20 != 0) continue;
    ASSERT_TRUE(std::ranges::equal(tensors, model, [](const auto& entry, const ModelEntry& listed) {
      return entry.path == listed.path && value_in(&entry.tensor) == listed.value;
    }));
  }
}

TEST(TensorSet, EntriesMayBeReplacedInALoopAfterAnErase) {
  TensorSet tensors;
  for (const char* path : {"a", "b", "c", "d"}) tensors.set(path, floats({0}));
  tensors.erase("b");
  for (const auto& entry : tensors) tensors.set(entry.path, floats({1}));
  EXPECT_EQ(paths_of(tensors), (std::vector<std::string>{"a", "c", "d"}));
  for (const auto& entry : tensors) EXPECT_EQ(value_in(&entry.tensor), 1);
  while (!tensors.empty()) ASSERT_TRUE(tensors.erase(tensors.begin()->path));
}

TEST(TensorSet, StillKnowsAMovedStubOnceMostEntriesAreErased) {
  std::string wire;
  for (const char* name : {"a", "b"}) wire += const_node(name, tf_floats({1}));
  const std::string last = const_node("c", tf_floats({3}));
  proto::GraphDef rest;
  TensorSet tensors = parse(wire + last, rest).value();
  tensors.erase(value_path(0));
  tensors.erase(value_path(1));
  rest.mutable_node()->DeleteSubrange(0, 2);
  EXPECT_EQ(serialize(rest, tensors).value(), last);
}

TEST(MovedFrom, ASetIsEmptyAndARefGivesErrors) {
  const std::string wire = const_node("a", tf_floats({1}));
  proto::GraphDef rest;
  TensorSet tensors = parse(wire, rest).value();
  const TensorSet other_tensors = std::move(tensors);
  std::vector<TensorRef> refs = find_tensors(wire, *rest.GetDescriptor()).value();
  const TensorRef other_ref = std::move(refs[0]);
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_TRUE(tensors.empty() && tensors.begin() == tensors.end() && TensorSet(tensors).empty());
  EXPECT_EQ(tensors.find(value_path(0)), nullptr);
  EXPECT_EQ(tensors.find_by_name("a"), nullptr);
  EXPECT_EQ(tensors.name_of(value_path(0)), "");
  EXPECT_FALSE(tensors.erase(value_path(0)));
  EXPECT_TRUE(refused(serialize(rest, tensors), ErrorCode::not_found));
  EXPECT_TRUE(succeeded(parse_into(wire, rest, tensors)));
  EXPECT_EQ(value_in(tensors.find_by_name("a")), 1);
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_TRUE(refused(refs[0].decode(), ErrorCode::not_found, "moved from"));
  EXPECT_TRUE(refused(refs[0].view(), ErrorCode::not_found, "moved from"));
  EXPECT_TRUE(refused(refs[0].map(), ErrorCode::not_found, "moved from"));
  EXPECT_TRUE(refused(check_limits(refs, {}), ErrorCode::not_found, "moved from"));
}

TEST(CheckLimits, PassesOverTheExternalTensorsThatParseLeaves) {
  const std::string wire =
      onnx_header(1, {1000}) + map_entry(13, "location", "absent.bin") + number_field(14, 1);
  const Limits limits{.max_decoded_bytes = 1};
  proto::onnx::TensorProto rest;
  EXPECT_TRUE(parse(wire, rest, {.limits = limits}).value().empty());
  const auto refs = find_tensors(wire, *rest.GetDescriptor()).value();
  ASSERT_EQ(refs.size(), 1U);
  EXPECT_TRUE(succeeded(check_limits(refs, limits)));
}

}  // namespace
}  // namespace tensorwire::test
