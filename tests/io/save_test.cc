#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <thread>

#include "io/checks.h"

namespace tensorwire::test {
namespace {

namespace fs = std::filesystem;

class Save : public testing::TestWithParam<const char*> {
 protected:
  Save() { save(file_, old_).value(); }

  // Run in a child: its files cannot grow past the first half of the new tensor.
  [[noreturn]] void save_past_a_size_limit(void (*on_limit)(int)) {
    const rlimit limit{.rlim_cur = 20'000, .rlim_max = 20'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, on_limit);
    std::_Exit(fails(save(file_, new_), ErrorCode::io, file_.string() + ": cannot write") ? 0 : 1);
  }

  void expect_only_the_old_file() {
    EXPECT_TRUE(holds(load(file_), old_));
    EXPECT_EQ(names_in(folder_.path()), std::set<std::string>{GetParam()});
  }

  ScratchFolder folder_;
  fs::path file_ = folder_ / GetParam();
  Tensor old_ = ramp({2, 3});
  Tensor new_ = ramp({10'000});
};

INSTANTIATE_TEST_SUITE_P(Formats, Save, testing::Values("tensor.pb", "tensor.npy"));

TEST_P(Save, ChoosesTheFormatByTheName) {
  EXPECT_EQ(file_content(file_),
            file_.extension() == ".npy" ? *encode_npy(old_) : *encode(old_, {.align = true}));
  expect_only_the_old_file();
}

TEST_P(Save, LosesNothingToAFullDisk) {
  EXPECT_EXIT(save_past_a_size_limit(SIG_IGN), testing::ExitedWithCode(0), "");
  expect_only_the_old_file();
}

TEST_P(Save, LosesNothingWhenKilledHalfway) {
  EXPECT_EXIT(save_past_a_size_limit([](int) { std::raise(SIGKILL); }),
              testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(holds(load(file_), old_));
}

TEST_P(Save, LosesNothingToAValueThatDoesNotConvert) {
  EXPECT_TRUE(fails(save(file_, ramp<std::int32_t>({40'000}), {.convert_to = DType::int16}),
                    ErrorCode::lossy, "32768"));
  expect_only_the_old_file();
}

TEST_P(Save, KeepsPermissionsAndGivesANewFileTheUsualOnes) {
  EXPECT_EQ(fs::status(file_).permissions(), fs::status(folder_.write("usual", "")).permissions());
  fs::permissions(file_, fs::perms{0640});
  save(file_, new_).value();
  EXPECT_EQ(fs::status(file_).permissions(), fs::perms{0640});
}

TEST_P(Save, KeepsAnAccessListAndExtendedAttributes) {
  // Mode 600 plus one named user. An entry is a kind, the rights and an id.
  const std::uint32_t none = UINT32_MAX;
  const std::uint32_t list[] = {2,    0x60001, none, 0x40002, 12345, 0x4,
                                none, 0x40010, none, 0x20,    none};
  const char* const acl = "system.posix_acl_access";
  if (setxattr(file_.c_str(), acl, list, sizeof list, 0) != 0 ||
      setxattr(file_.c_str(), "user.origin", "a", 1, 0) != 0) {
    GTEST_SKIP() << "this file system has no access lists or attributes";
  }
  ASSERT_TRUE(save(file_, new_));
  std::uint32_t kept[std::size(list)] = {};
  EXPECT_EQ(getxattr(file_.c_str(), acl, kept, sizeof kept), static_cast<ssize_t>(sizeof list));
  EXPECT_TRUE(std::ranges::equal(kept, list));
  EXPECT_EQ(getxattr(file_.c_str(), "user.origin", nullptr, 0), 1);
}

TEST_P(Save, WritesAnOpenDescriptorInPlaceEvenIfItsFileHasNoName) {
  const int descriptor = open(folder_.write("log", "earlier").c_str(), O_RDWR | O_APPEND);
  const std::string number = std::to_string(descriptor);
  const std::string wire = *encode(old_, {.align = true});
  ASSERT_TRUE(save("/dev/fd/" + number, old_));
  EXPECT_EQ(file_content(folder_ / "log"), "earlier" + wire);
  remove(folder_ / "log");
  ASSERT_TRUE(save("/proc/self/fd/" + number, old_));
  EXPECT_EQ(file_content("/dev/fd/" + number), "earlier" + wire + wire);
  close(descriptor);
  expect_only_the_old_file();
}

TEST_P(Save, LeavesAReadOnlyFile) {
  fs::permissions(folder_.path(), fs::perms::all);
  fs::permissions(file_, fs::perms{0444});
  const auto save_as_an_ordinary_user = [&] {
    constexpr uid_t nobody = 65534;
    if (geteuid() == 0 && seteuid(nobody) != 0) std::_Exit(2);
    std::_Exit(fails(save(file_, new_), ErrorCode::io, "write the file: Permission") ? 0 : 1);
  };
  EXPECT_EXIT(save_as_an_ordinary_user(), testing::ExitedWithCode(0), "");
  expect_only_the_old_file();
}

TEST_P(Save, WritesThroughALinkEvenIfItDangles) {
  const fs::path link = folder_ / "links" / GetParam();
  fs::create_directory(link.parent_path());
  fs::create_symlink(fs::path("..") / GetParam(), link);
  for (int round = 0; round < 2; ++round) {
    save(link, new_).value();
    EXPECT_TRUE(fs::is_symlink(link));
    EXPECT_TRUE(holds(load(file_), new_));
    fs::remove(file_);
  }
}

TEST_P(Save, WritesIntoAPipeWithoutReplacingIt) {
  fs::remove(file_);
  ASSERT_EQ(mkfifo(file_.c_str(), 0600), 0);
  const std::jthread writer([&] { EXPECT_TRUE(save(file_, new_)); });
  EXPECT_TRUE(holds(map_file(file_), new_));
  EXPECT_TRUE(fs::is_fifo(file_));
}

TEST_P(Save, NamesTheFileThatItCannotMake) {
  const fs::path nowhere = folder_ / "absent" / GetParam();
  EXPECT_TRUE(fails(save(nowhere, new_), ErrorCode::io, nowhere.string() + ": cannot create"));
  EXPECT_TRUE(fails(save(folder_.path(), new_), ErrorCode::io, "directory"));
}

}  // namespace
}  // namespace tensorwire::test
