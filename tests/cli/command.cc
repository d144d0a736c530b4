#include "cli/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

namespace tensorwire::test {

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\nstdout: " << outcome.out.substr(0, 2000)
                << "\nstderr: " << outcome.err;
}

Outcome run_command(const Arguments& arguments, const Surroundings& surroundings) {
  const ScratchFolder captured;
  const std::string out =
      surroundings.output.empty() ? (captured / "out").string() : surroundings.output;
  const std::string err =
      surroundings.errors.empty() ? (captured / "err").string() : surroundings.errors;

  Arguments words = arguments;
  words.insert(words.begin(), CLI_PROGRAM);
  if (!surroundings.shell.empty()) {
    words.insert(words.begin(), {"/bin/sh", "-ec", surroundings.shell + R"(; exec "$0" "$@")"});
  }
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  std::string variable = surroundings.variable;
  std::vector<char*> environment;
  if (!variable.empty()) environment.push_back(variable.data());  // the first of a name wins
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    environment.push_back(*inherited);
  }
  environment.push_back(nullptr);

  constexpr int writing = O_WRONLY | O_CREAT | O_NOCTTY;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, surroundings.input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.c_str(), writing, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), writing, 0600);
  pid_t child = 0;
  const int problem =
      posix_spawn(&child, argv[0], &files, nullptr, argv.data(), environment.data());
  posix_spawn_file_actions_destroy(&files);
  int status = 0;
  if (problem != 0 || waitpid(child, &status, 0) != child) {
    throw std::runtime_error("cannot run " CLI_PROGRAM);
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          surroundings.output.empty() ? file_content(out) : "",
          surroundings.errors.empty() ? file_content(err) : ""};
}

testing::AssertionResult prints(const Outcome& outcome, std::string_view words) {
  const bool printed = outcome.status == 0 && outcome.out.find(words) != std::string::npos;
  return testing::AssertionResult(printed) << outcome;
}

testing::AssertionResult refuses(const Outcome& outcome, std::string_view words, int status) {
  // A sanitizer also exits with 1.
  const bool refused = outcome.status == status && outcome.out.empty() &&
                       outcome.err.starts_with("tensorwire: ") &&
                       outcome.err.find("Sanitizer") == std::string::npos &&
                       outcome.err.find(words) != std::string::npos;
  return testing::AssertionResult(refused) << outcome;
}

std::string const_node(const std::string& name, const std::string& tensor) {
  return "node { name: '" + name + "' op: 'Const' attr { key: 'value' value { tensor { " + tensor +
         " } } } }\n";
}

}  // namespace tensorwire::test
