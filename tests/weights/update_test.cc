#include "weights/updating.h"

namespace tensorwire::test {
namespace {

Contents with_changes(Contents contents, const NamedTensors& changed) {
  for (const auto& [name, tensor] : changed) contents.at(name) = identity(tensor);
  return contents;
}

class UpdateCorpus : public Updating, public testing::WithParamInterface<fs::path> {};

TEST_P(UpdateCorpus, EveryModelComesBackWithItsChangesAndNoOthers) {
  if (!exists(GetParam())) GTEST_SKIP() << "no corpus at " << GetParam();
  std::size_t count = 0;
  for (const auto& entry : fs::recursive_directory_iterator(GetParam())) {
    const fs::path& path = entry.path();
    const auto model = open_weights(path);
    const Contents before = model ? contents_of(path) : Contents();
    if (!model || before.contains("error")) continue;
    SCOPED_TRACE(path);
    const ScratchFolder scratch;
    const fs::path name = entry.is_directory() ? "model" : model->files().front().filename();
    const fs::path out = scratch / name.native();
    const auto updated = update_weights(path, out, {});
    if (refused(updated, ErrorCode::unsupported, "which is no model") ||
        refused(updated, ErrorCode::unsupported, "cannot be written back"))
      continue;
    EXPECT_TRUE(succeeded(updated));
    if (!updated) continue;
    const fs::path result = entry.is_directory() && !exists(out) ? fs::path(out) += ".index" : out;
    EXPECT_TRUE(contents_of(result) == before);
    ++count;

    // A tensor inside a variant is also part of that attachment.
    if (std::ranges::any_of(model->entries(), [](const WeightEntry& one) {
          return one.path.find("variant_val") != std::string::npos;
        }))
      continue;
    const NamedTensors changed = other_floats(result);
    const auto again = update_weights(result, result, changed);
    if (refused(again, ErrorCode::unsupported, "it is text")) continue;
    EXPECT_TRUE(succeeded(again));
    EXPECT_TRUE(contents_of(result) == with_changes(before, changed));
  }
  EXPECT_GT(count, 50U);
}

INSTANTIATE_TEST_SUITE_P(Own, UpdateCorpus, testing::Values(own_data()));
INSTANTIATE_TEST_SUITE_P(Outside, UpdateCorpus, testing::Values(outside_data()));

TEST_F(Updating, BadChangesAreRefusedBeforeAnythingIsWritten) {
  const fs::path model = saved("model.safetensors", small_model());
  const auto update = [&](const std::string& name, Tensor tensor,
                          const UpdateOptions& options = {}) {
    return update_weights(model, folder_ / "out.safetensors", one_tensor(name, std::move(tensor)),
                          options);
  };
  const auto doubles = [](double value) { return tensor_from(std::vector<double>(4, value)); };
  EXPECT_TRUE(refused(update("dense/bais", counting({4})), ErrorCode::not_found, "dense/bias"));
  EXPECT_TRUE(refused(update("dense/kernel", counting({4, 3})), ErrorCode::type_mismatch, "[3,4]"));
  const auto narrowing = update("dense/bias", doubles(1));
  ASSERT_TRUE(refused(narrowing, ErrorCode::type_mismatch, "dense/bias"));
  EXPECT_EQ(narrowing.error().option, Option::convert);
  EXPECT_TRUE(refused(update("dense/bias", doubles(1e300), {.convert = true}), ErrorCode::lossy));
  EXPECT_TRUE(refused(update("dense/bias", counting({4}, 1e9F), {.store_as = DType::float16}),
                      ErrorCode::lossy, "dense/bias"));
  EXPECT_EQ(names_in(folder_.path()).size(), 1U);

  EXPECT_TRUE(succeeded(update("dense/bias", convert(counting({4}), DType::float16).value())));
  EXPECT_TRUE(succeeded(update("dense/bias", doubles(2), {.convert = true})));
  EXPECT_EQ(contents_of(folder_ / "out.safetensors")["dense/bias"],
            identity(tensor_from(std::vector<float>(4, 2))));
}

TEST_F(Updating, WhatCannotBeWrittenBackIsRefusedWithAdvice) {
  const fs::path model = saved("model.safetensors", small_model());
  for (const char* name : {"out.npz", "out.onnx", "out.PB"})
    EXPECT_TRUE(
        refused(update_weights(model, folder_ / name, {}), ErrorCode::unsupported, "convert"));
  save(folder_ / "one.npy", counting({2})).value();
  EXPECT_TRUE(refused(update_weights(folder_ / "one.npy", folder_ / "two.npy", {}),
                      ErrorCode::unsupported, "convert it"));
  for (const char* name : {"checkpoint/keras3_export", "checkpoint/keras3_training"}) {
    EXPECT_TRUE(
        refused(update_weights(sample(name), folder_ / "out", {}, {.store_as = DType::float16}),
                ErrorCode::unsupported, "own dtype"));
  }
  EXPECT_EQ(names_in(folder_.path()).size(), 2U);
}

TEST_F(Updating, AVariableChangesUnderEachOfItsKeysAndTheFingerprintGoes) {
  const fs::path model = copied("checkpoint/keras3_export");
  folder_.write("keras3_export/assets/words.txt", "a b");
  folder_.write("keras3_export/fingerprint.pb", "old");
  const NamedTensors mapped = map_weights(model).value();
  const Contents old = identities(mapped);
  const NamedTensors changed = other_floats(model);
  for (const fs::path& out : {folder_ / "new", model}) {
    ASSERT_TRUE(succeeded(update_weights(model, out, changed)));
    const Weights weights = open_weights(out).value();
    std::size_t copies = 0;
    for (const WeightEntry& entry : weights.entries()) {
      if (entry.role != WeightRole::copy || entry.info.dtype != DType::float32) continue;
      EXPECT_EQ(outcome(weights.read(entry.path)), identity(*changed.find(entry.name)));
      EXPECT_TRUE(weights.map(entry.path).value().is_mapped());
      ++copies;
    }
    EXPECT_NE(copies, 0U);
    EXPECT_EQ(names_in(out), (std::set<std::string>{"assets", "saved_model.pb", "variables"}));
    EXPECT_EQ(file_content(out / "assets/words.txt"), "a b");
  }
  EXPECT_TRUE(identities(mapped) == old);
}

TEST_F(Updating, ALinkedFolderOfVariablesIsNotWrittenThrough) {
  const fs::path model = copied("checkpoint/keras3_export");
  fs::rename(model / "variables", folder_ / "shared");
  fs::create_directory_symlink("../shared", model / "variables");
  const Contents before = tree_of(folder_ / "shared");
  const NamedTensors changed = other_floats(model);
  ASSERT_TRUE(succeeded(update_weights(model, folder_ / "new", changed)));
  EXPECT_TRUE(tree_of(folder_ / "shared") == before);
  EXPECT_TRUE(contents_of(folder_ / "new") == with_changes(contents_of(model), changed));
}

TEST_F(Updating, OneFileReplacesShardsUnlessItComesFromOneOfThem) {
  const fs::path model = sharded("model");
  const fs::path shard = model / "model-00001-of-00003.safetensors";
  const fs::path single = model / "model.safetensors";
  const Contents before = tree_of(model);
  EXPECT_TRUE(refused(save_weights(single, open_weights(shard).value()), ErrorCode::unsupported));
  EXPECT_TRUE(refused(update_weights(shard, single, {}), ErrorCode::unsupported, "one shard"));
  EXPECT_TRUE(refused(update_weights(shard, model / "model-00002-of-00003.safetensors", {}),
                      ErrorCode::unsupported, "would lose"));
  EXPECT_TRUE(tree_of(model) == before);
  ASSERT_TRUE(succeeded(update_weights(saved("other.safetensors", small_model()), single, {})));
  EXPECT_EQ(names_in(model), (std::set<std::string>{"config.json", "model.safetensors"}));
}

TEST_F(Updating, OldDataFilesOfACheckpointGoAndOtherFilesStay) {
  const fs::path prefix = copied("checkpoint/shards");
  folder_.write("shards2.data-00000-of-00004", "another's");
  ASSERT_TRUE(succeeded(update_weights(prefix, prefix, load_weights(prefix).value())));
  EXPECT_EQ(names_in(folder_.path()),
            (std::set<std::string>{"shards.data-00000-of-00001", "shards.index",
                                   "shards2.data-00000-of-00004"}));
  EXPECT_TRUE(contents_of(prefix) == contents_of(sample("checkpoint/shards")));
}

TEST_F(Updating, ShardsKeepTheirLayoutAndTheirFolder) {
  const fs::path model = sharded("model");
  folder_.write("model/1_Pooling/config.json", "pool");
  folder_.write("secret", "mine");
  fs::create_symlink("../secret", model / "link");
  folder_.write("half/model.safetensors", "would be loaded first");
  ASSERT_TRUE(succeeded(update_weights(model, folder_ / "half", {}, {.store_as = DType::float16})));
  EXPECT_EQ(names_in(folder_ / "half"), names_in(model));
  EXPECT_EQ(file_content(folder_ / "half/1_Pooling/config.json"), "pool");
  EXPECT_TRUE(is_symlink(folder_ / "half/link"));
  Contents half = contents_of(folder_ / "half");
  EXPECT_EQ(half["dense/kernel"], outcome(convert(counting({3, 4}), DType::float16)));
  EXPECT_EQ(half["metadata total_size"], "56");
  EXPECT_EQ(half["metadata format"], "pt");

  folder_.write("other/config.json", "somebody else's");
  const Contents before = tree_of(folder_.path());
  EXPECT_TRUE(
      refused(update_weights(model, folder_ / "other", {}), ErrorCode::unsupported, "config.json"));
  EXPECT_TRUE(refused(update_weights(model, model / "model-00001-of-00003.safetensors", {}),
                      ErrorCode::unsupported, "expected a folder"));
  EXPECT_TRUE(tree_of(folder_.path()) == before);
}

TEST_F(Updating, TheBlobsOfACacheAreNeverWritten) {
  const fs::path model = snapshot();
  const Contents blobs = tree_of(folder_ / "models--a--b/blobs");
  const NamedTensors changed = other_floats(model);
  const Contents expected = with_changes(contents_of(model), changed);
  for (const fs::path& out : {folder_ / "copy", model}) {
    ASSERT_TRUE(succeeded(update_weights(model, out, changed)));
    EXPECT_TRUE(contents_of(out) == expected);
  }
  EXPECT_FALSE(is_symlink(folder_ / "copy/config.json"));
  EXPECT_TRUE(tree_of(folder_ / "models--a--b/blobs") == blobs);
}

TEST_F(Updating, AModelInTheWorkingFolderStaysThere) {
  const fs::path model = sharded("model");
  const NamedTensors changed = other_floats(model);
  const Contents expected = with_changes(contents_of(model), changed);
  const fs::path home = fs::current_path();
  fs::current_path(model);
  EXPECT_TRUE(succeeded(update_weights(".", ".", changed)));
  EXPECT_TRUE(contents_of("model.safetensors.index.json") == expected);
  fs::current_path(home);
}

TEST_F(Updating, AnArchiveKeepsItsOtherMembers) {
  const fs::path model = sample("npz/plain_zip_with_comment.npz");
  const fs::path out = folder_ / "out.npz";
  ASSERT_TRUE(succeeded(update_weights(model, out, other_floats(model))));
  const auto count_members = [](const std::string& archive) {
    std::size_t count = 0;
    for (std::size_t at = 0; (at = archive.find("PK\1\2", at + 1)) != std::string::npos;) ++count;
    return count;
  };
  const std::string before = file_content(model);
  const std::string after = file_content(out);
  EXPECT_EQ(count_members(after), count_members(before));
  EXPECT_EQ(after.substr(after.size() - 8), before.substr(before.size() - 8));
}

TEST_F(Updating, TheOutputIsNoMoreReadableThanTheInput) {
  const fs::path model = sharded("model");
  fs::permissions(model, fs::perms::owner_all);
  fs::permissions(model / "model-00002-of-00003.safetensors", fs::perms::owner_read);
  ASSERT_TRUE(succeeded(update_weights(model, folder_ / "out", {})));
  for (const char* name : {"out", "out/model-00002-of-00003.safetensors"}) {
    EXPECT_EQ(status(folder_ / name).permissions() & ~fs::perms::owner_all, fs::perms::none);
  }
}

TEST_F(Updating, ProgressIsReportedAndCanEndTheWork) {
  const fs::path model = sharded("model");
  const Contents before = tree_of(folder_.path());
  const auto stop_later = [](std::size_t done, std::size_t total) -> Result<void> {
    EXPECT_LE(done, total);
    if (done == 0) return {};
    return Error{ErrorCode::io, 0, "interrupted"};
  };
  EXPECT_TRUE(
      refused(update_weights(model, model, other_floats(model), {.on_progress = stop_later}),
              ErrorCode::io, "interrupted"));
  EXPECT_TRUE(tree_of(folder_.path()) == before);
}

TEST_F(Updating, SavingSplitsAsHuggingFaceDoesAndLeavesNothingStale) {
  NamedTensors model;
  for (const auto& [name, size] : {std::pair("a", 2), {"b", 9}, {"c", 2}, {"d", 1}})
    model.set(name, counting({size}));
  const fs::path single = saved("model.fp16.safetensors", small_model());
  ASSERT_TRUE(
      succeeded(save_weights(single, model, {.metadata = {{"k", "v"}}, .max_shard_bytes = 16})));
  const std::vector<std::set<std::string>> expected{{"b"}, {"a", "c"}, {"d"}};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const NamedTensors shard = load_weights(folder_ / ("model.fp16-0000" + std::to_string(i + 1) +
                                                       "-of-00003.safetensors"))
                                   .value();
    std::set<std::string> names;
    for (const auto& [name, tensor] : shard) names.insert(name);
    EXPECT_EQ(names, expected[i]);
    EXPECT_EQ(shard.metadata, (Contents{{"format", "pt"}}));
  }
  EXPECT_EQ(open_weights(folder_ / "model.safetensors.index.fp16.json").value().metadata(),
            (Contents{{"format", "pt"}, {"k", "v"}, {"total_size", "56"}}));
  EXPECT_EQ(names_in(folder_.path()).size(), 4U);

  EXPECT_TRUE(refused(save_weights(folder_ / "model.fp16-00002-of-00003.safetensors",
                                   one_tensor("a", counting({2}))),
                      ErrorCode::unsupported, "would lose \"c\""));
  ASSERT_TRUE(succeeded(save_weights(single, model, {.max_shard_bytes = 48})));
  EXPECT_EQ(names_in(folder_.path()).size(), 3U);
  const auto part = open_weights(folder_.path(), {.include = {"a"}});
  EXPECT_TRUE(refused(save_weights(single, *part), ErrorCode::unsupported, "file of the input"));
  ASSERT_TRUE(succeeded(save_weights(single, open_weights(folder_.path()).value())));
  EXPECT_EQ(names_in(folder_.path()), std::set<std::string>{"model.fp16.safetensors"});
  EXPECT_TRUE(identities(load_weights(single).value()) == identities(model));
}

TEST_F(Updating, ASavedCheckpointHasTheKeysThatTensorFlowRestores) {
  const auto by_path = [](const fs::path& path) {
    Contents all;
    const Weights weights = open_weights(path).value();
    for (const WeightEntry& entry : weights.entries())
      all[entry.path] = outcome(weights.read(entry.path));
    return all;
  };
  for (const char* name : {"all_dtypes", "strings", "many_blocks", "object_graph_slots",
                           "keras3_training", "keras3_export/variables/variables.index"}) {
    SCOPED_TRACE(name);
    const fs::path model = sample("checkpoint") / name;
    EXPECT_TRUE(by_path(saved("loaded.index", load_weights(model).value())) == by_path(model));
    ASSERT_TRUE(succeeded(save_weights(folder_ / "opened.index", open_weights(model).value())));
    EXPECT_TRUE(by_path(folder_ / "opened") == by_path(model));
  }
}

}  // namespace
}  // namespace tensorwire::test
