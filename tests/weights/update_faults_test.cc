#include <sys/wait.h>
#include <unistd.h>

#include "weights/system_calls.h"
#include "weights/updating.h"

namespace tensorwire::test {
namespace {

// Each test does one piece of work again and again, and sabotages each of its system calls in turn.
class Sabotaged : public Updating, public testing::WithParamInterface<Sabotage> {
 protected:
  using Work = std::function<Result<void>()>;

  void expect_old_or_new(const fs::path& out, const Work& work) {
    const ScratchFolder original;
    const auto copy_all = [](const fs::path& from, const fs::path& to) {
      remove_all(to);
      fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    };
    copy_all(folder_.path(), original.path());
    const Contents old_model = opened(out);
    ASSERT_TRUE(succeeded(work()));
    const Contents new_model = opened(out);
    const Contents new_files = tree_of(folder_.path());
    ASSERT_TRUE(new_model != old_model && !new_model.empty());

    long count = 0;
    for (bool has_struck = true; has_struck; ++count) {
      SCOPED_TRACE("call " + std::to_string(count));
      copy_all(original.path(), folder_.path());
      const bool has_succeeded = run(work, count, has_struck);
      const Contents found = opened(out);
      ASSERT_TRUE(found == new_model || (found == old_model && !has_succeeded));
      if (GetParam() != Sabotage::kill) continue;
      // Doing it again finishes the job.
      ASSERT_TRUE(succeeded(work()));
      Contents files = tree_of(folder_.path());
      std::erase_if(files, [](const auto& file) {
        return file.first.find(".tensorwire-") != std::string::npos;
      });
      ASSERT_TRUE(opened(out) == new_model);
      ASSERT_EQ(files.size(), new_files.size());
    }
    EXPECT_GT(count, 10);
  }

  void expect_old_or_new(const fs::path& model, const fs::path& out) {
    const NamedTensors changed = other_floats(model);
    expect_old_or_new(out, [&] { return update_weights(model, out, changed); });
  }

 private:
  // A fingerprint counts as part of the model. What does not load is empty.
  static Contents opened(const fs::path& path) {
    Contents contents = contents_of(path);
    if (contents.contains("error")) return {};
    if (std::error_code ignored; exists(path / "fingerprint.pb", ignored)) contents["fingerprint"];
    return contents;
  }

  static bool run(const Work& work, long count, bool& has_struck) {
    if (GetParam() != Sabotage::kill) {
      sabotage_after(count, GetParam());
      const bool has_succeeded = work().has_value();
      has_struck = end_sabotage();
      return has_succeeded;
    }
    const pid_t child = fork();
    if (child == 0) {
      sabotage_after(count, GetParam());
      std::_Exit(work() ? 0 : 1);
    }
    int status = 0;
    EXPECT_TRUE(waitpid(child, &status, 0) == child && WIFEXITED(status));
    has_struck = WEXITSTATUS(status) == killed_status;
    return WEXITSTATUS(status) == 0;
  }
};

TEST_P(Sabotaged, OneFileInPlace) {
  const fs::path model = saved("model.npz", small_model());
  expect_old_or_new(model, model);
}

TEST_P(Sabotaged, ACheckpointInPlace) {
  const fs::path model = saved("model.index", small_model());
  expect_old_or_new(model, model);
}

TEST_P(Sabotaged, ASavedModelInPlace) {
  const fs::path model = copied("checkpoint/module_saved_model");
  folder_.write("module_saved_model/fingerprint.pb", "old");
  expect_old_or_new(model, model);
}

TEST_P(Sabotaged, ShardsOfACacheInPlace) {
  const fs::path model = snapshot();
  expect_old_or_new(model, model);
}

TEST_P(Sabotaged, ShardsToANewFolder) { expect_old_or_new(sharded("model"), folder_ / "new"); }

TEST_P(Sabotaged, ExternalDataInPlace) {
  const fs::path model = write_external_onnx(folder_, "m.onnx", "m.data");
  expect_old_or_new(model, model);
}

TEST_P(Sabotaged, ShardsInPlaceOfOneFile) {
  const fs::path single = saved("model.safetensors", one_tensor("old", counting({2})));
  expect_old_or_new(folder_.path(),
                    [&] { return save_weights(single, small_model(), {.max_shard_bytes = 24}); });
}

INSTANTIATE_TEST_SUITE_P(EachCall, Sabotaged,
                         testing::Values(Sabotage::fail_once, Sabotage::fail_from_then_on,
                                         Sabotage::kill),
                         [](const auto& test) {
                           return test.param == Sabotage::kill        ? "kills"
                                  : test.param == Sabotage::fail_once ? "fails"
                                                                      : "fills_the_disk";
                         });

}  // namespace
}  // namespace tensorwire::test
