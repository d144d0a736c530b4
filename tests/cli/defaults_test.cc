#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <gtest/gtest.h>
#include <regex.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "cli/command.h"
#include "support/corpus.h"

// tests/data/defaults/README.md describes the cases.
namespace tensorwire::test {
namespace {

using Json = google::protobuf::Value;
using Texts = std::multiset<std::string>;

Json parsed_json(const std::string& text) {
  Json json;
  return google::protobuf::util::JsonStringToMessage(text, &json).ok() ? json : Json();
}

// A member that is absent reads as empty.
const Json& member(const Json& object, const std::string& key) {
  const auto& members = object.struct_value().fields();
  return members.contains(key) ? members.at(key) : Json::default_instance();
}

Arguments texts_of(const Json& list) {
  Arguments texts;
  for (const Json& text : list.list_value().values()) texts.push_back(text.string_value());
  return texts;
}

bool lists_checksums(const std::string& listing, const Json& wanted) {
  const Json tensors = parsed_json(listing);
  Texts found;
  for (const Json& tensor : tensors.list_value().values()) {
    found.insert(member(tensor, "crc32").string_value());
  }
  const Arguments checksums = texts_of(wanted);
  return std::ranges::includes(found, Texts(checksums.begin(), checksums.end()));
}

bool has_pattern(const std::string& text, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

class DefaultsCase {
 public:
  DefaultsCase(const std::filesystem::path& root, const Json& description) : case_(description) {
    const auto source = root / member(case_, "folder").string_value();
    for (const auto& entry : std::filesystem::recursive_directory_iterator(source)) {
      if (entry.is_directory()) continue;
      std::string content = file_content(entry.path());
      for (std::size_t at = 0; entry.path().filename() == "checkpoint" &&
                               (at = content.find("@HERE@")) != std::string::npos;) {
        content.replace(at, 6, here_.path().native());
      }
      here_.write(entry.path().lexically_relative(source).native(), content);
    }
    for (const auto& [link, target] : member(case_, "links").struct_value().fields()) {
      create_directories((here_ / link).parent_path());
      std::filesystem::create_symlink(target.string_value(), here_ / link);
    }
  }

  testing::AssertionResult holds() {
    const auto& rights = member(case_, "right").list_value().values();
    for (const Json& right : rights) {
      for (const std::string& file : texts_of(member(right, "keeps"))) {
        before_[file] = file_content(here_ / file);
      }
    }
    const Arguments arguments = texts_of(member(case_, "arguments"));
    // The limits on descriptors and on a file's size, in blocks of 512 bytes, are part of the case.
    const Outcome outcome = run_command(
        arguments, {.shell = "cd '" + here_.path().native() + "'; ulimit -n 64; ulimit -f 614400"});
    const auto is_met = [&](const Json& right) { return meets(outcome, right); };
    return testing::AssertionResult(std::ranges::any_of(rights, is_met))
           << member(case_, "folder").string_value() << ' ' << testing::PrintToString(arguments)
           << ": " << outcome;
  }

 private:
  bool meets(const Outcome& outcome, const Json& right) const {
    const auto is_status = [&](const Json& status) {
      return status.number_value() == outcome.status;
    };
    bool met = std::ranges::any_of(member(right, "status").list_value().values(), is_status) &&
               (outcome.status != 1 || outcome.err.starts_with("tensorwire: ")) &&
               outcome.err.find("Sanitizer") == std::string::npos &&
               has_pattern(outcome.out + outcome.err, member(right, "says").string_value()) &&
               lists_checksums(outcome.out, member(right, "lists"));
    for (const auto& [file, checksums] : member(right, "holds").struct_value().fields()) {
      met = met && lists_checksums(run_command({"list", here_ / file, "--json", "--checksum"}).out,
                                   checksums);
    }
    for (const auto& [file, text] : member(right, "contains").struct_value().fields()) {
      met = met && file_content(here_ / file).find(text.string_value()) != std::string::npos;
    }
    for (const std::string& file : texts_of(member(right, "keeps"))) {
      met = met && file_content(here_ / file) == before_.at(file);
    }
    for (const std::string& file : texts_of(member(right, "absent"))) {
      met = met && !exists(here_ / file);
    }
    return met;
  }

  const Json& case_;
  ScratchFolder here_;
  std::map<std::string, std::string> before_;
};

// Runs the cases that `is_wanted` picks, of which there must be some.
template <class IsWanted>
void run_default_cases(const std::filesystem::path& root, IsWanted is_wanted) {
  const Json cases = parsed_json(file_content(root / "cases.json"));
  int count = 0;
  for (const Json& description : cases.list_value().values()) {
    if (!is_wanted(description)) continue;
    EXPECT_TRUE(DefaultsCase(root, description).holds());
    ++count;
  }
  EXPECT_GT(count, 0);
}

class DefaultsOfGroup : public testing::TestWithParam<std::string> {};

TEST_P(DefaultsOfGroup, EveryCaseHasARightOutcome) {
  run_default_cases(own_data() / "defaults", [](const Json& description) {
    return member(description, "group").string_value() == GetParam();
  });
}

INSTANTIATE_TEST_SUITE_P(Own, DefaultsOfGroup,
                         testing::Values("lost", "changed", "omitted", "refused", "bounded",
                                         "records"),
                         [](const auto& group) { return group.param; });

TEST(LargeDefaultsCorpus, EveryCaseIsBounded) {
  if (!exists(outside_data() / "defaults")) GTEST_SKIP() << "no corpus at " << outside_data();
  run_default_cases(outside_data() / "defaults", [](const Json& description) {
    return member(description, "group").string_value() == "bounded";
  });
}

class Defaults : public CommandTest {
 protected:
  static int mode_of(const std::filesystem::path& path) {
    return static_cast<int>(status(path).permissions());
  }
};

TEST_F(Defaults, DeeplyNestedAnyIsRefused) {
  std::string text = "meta_info_def{any_info{";
  for (int i = 0; i < 8000; ++i) text += "[type.googleapis.com/google.protobuf.Any]{";
  EXPECT_TRUE(refuses(run_on("list", text + std::string(8002, '}')), "input"));
}

TEST_F(Defaults, AnInputIsKeptWhenItIsReachedByADescriptor) {
  const std::string graph = folder_.write("g.pb", file_content(graph_));
  EXPECT_TRUE(refuses(
      run_command({"convert", "-", graph, "--tensor", "dense/bias"}, {.input = graph}), "g.pb"));
  EXPECT_EQ(
      run_command({"convert", graph, "-", "--tensor", "dense/bias"}, {.output = graph}).status, 1);
  EXPECT_EQ(file_content(graph), file_content(graph_));
}

TEST_F(Defaults, ExtractNeverReplacesItsOwnInput) {
  const std::string graph = folder_.write("dense_bias.npy", file_content(graph_));
  EXPECT_TRUE(
      refuses(run_command({"extract", graph, folder_.path(), "--force"}), "dense_bias.npy"));
  EXPECT_EQ(file_content(graph), file_content(graph_));
  EXPECT_EQ(names_in(folder_.path()).size(), 1U);
}

TEST_F(Defaults, NoOutputIsMoreReadableThanItsSource) {
  for (const int mode : {0600, 0640, 0644}) {
    const ScratchFolder here;
    const auto source = here.write("g.pb", file_content(graph_));
    permissions(source, static_cast<std::filesystem::perms>(mode));
    const Surroundings usual{.input = source, .shell = "umask 022"};
    for (const Arguments& arguments :
         {Arguments{"convert", source, here / "all.safetensors"},
          {"convert", "-", here / "piped.npz"},
          {"convert", source, here / "one.npz", "--tensor", "dense/bias"},
          {"convert", source, here / "one.npy", "--tensor", "dense/bias"}}) {
      ASSERT_TRUE(prints(run_command(arguments, usual)));
      EXPECT_EQ(mode_of(arguments[2]), mode) << arguments[2];
    }
    ASSERT_TRUE(prints(run_command({"extract", source, here / "new/out"}, usual)));
    EXPECT_EQ(mode_of(here / "new/out/dense_bias.npy"), mode);
    EXPECT_EQ(mode_of(here / "new/out"), mode | (mode & 0444) >> 2);
    EXPECT_EQ(mode_of(here / "new"), mode_of(here / "new/out"));
  }
}

}  // namespace
}  // namespace tensorwire::test
