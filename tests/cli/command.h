#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace tensorwire::test {

using Arguments = std::vector<std::string>;

struct Surroundings {
  std::string input = "/dev/null";
  std::string output{};    // a file for standard output; if empty, it is captured
  std::string errors{};    // likewise
  std::string variable{};  // NAME=value
  std::string shell{};     // what a shell runs first, such as "umask 022"
};

struct Outcome {
  int status;  // negative for a signal
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// Runs the real command.
Outcome run_command(const Arguments& arguments, const Surroundings& surroundings = {});

/// Exit status 0, with these words in standard output.
testing::AssertionResult prints(const Outcome& outcome, std::string_view words = "");

/// This exit status, with these words in standard error and nothing in standard output.
testing::AssertionResult refuses(const Outcome& outcome, std::string_view words, int status = 1);

inline std::filesystem::path project_file(std::string_view name) {
  return std::filesystem::path(TENSORWIRE_SOURCE_DIR) / name;
}

/// A Const node in text format. `name` and `tensor` are put in as they are.
std::string const_node(const std::string& name, const std::string& tensor = "dtype: DT_INT32");

class CommandTest : public testing::Test {
 protected:
  /// Runs a command on a file with this content.
  Outcome run_on(const std::string& command, std::string_view content, const Arguments& rest = {}) {
    Arguments arguments{command, folder_.write("input", content)};
    arguments.insert(arguments.end(), rest.begin(), rest.end());
    return run_command(arguments);
  }

  ScratchFolder folder_;
  std::string graph_ = project_file("examples/data/frozen_graph.pb");
};

}  // namespace tensorwire::test
