#include "tensorflow.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string>

#include "support/files.h"
#include "support/outcome.h"
#include "tensorwire/records.h"

namespace tensorwire::bench {
namespace {

// One process serves all rows, because importing TensorFlow takes seconds.
class Script {
 public:
  explicit Script(std::string python) {
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "no socket pair");
    socket_ = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    std::string script = TENSORFLOW_SCRIPT;
    const std::array<char*, 3> arguments = {python.data(), script.data(), nullptr};
    const int failure =
        posix_spawnp(&process_, python.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    require(failure == 0, "cannot start TENSORWIRE_BENCH_PYTHON");
  }
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  ~Script() {
    close(socket_);
    waitpid(process_, nullptr, 0);
  }

  std::string ask(std::string line) const {
    line += '\n';
    require(send(socket_, line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line),
            "the script has ended");
    line.clear();
    for (char next = 0; next != '\n'; line += next)
      require(read(socket_, &next, 1) == 1, "the script has ended");
    return line;
  }

 private:
  int socket_;
  pid_t process_ = 0;
};

}  // namespace

std::optional<Contender> tensorflow_parser(std::span<const Bytes> examples,
                                           std::span<const FeatureSpec> specs,
                                           const ExampleBatch& expected) {
  const char* const python = std::getenv("TENSORWIRE_BENCH_PYTHON");
  if (python == nullptr) return std::nullopt;
  static const Script script(python);

  const test::ScratchFolder folder;
  RecordWriter writer = RecordWriter::create(folder / "examples").value();
  for (const Bytes example : examples) writer.write(example).value();
  writer.close().value();
  std::string request = folder.path();
  std::string values;
  for (const FeatureSpec& spec : specs) {
    request += '\t' + spec.name + ' ' + std::string(to_string(spec.dtype)) + ' ' +
               (spec.shape ? to_string(*spec.shape) : "null") +
               (spec.sequence ? " steps" : " features");
    values += test::element_bytes(*expected.values.find(spec.name));
  }
  script.ask(request);
  const bool agrees = test::file_content(folder / "values") == values;

  const auto clock = std::make_shared<Nanoseconds>(0);
  return Contender{
      .name = "tensorflow",
      .run = [clock](std::size_t) { *clock += Nanoseconds(std::stod(script.ask(""))); },
      .verify = [agrees] { require(agrees, "other values"); },
      .now = [clock] { return *clock; }};
}

}  // namespace tensorwire::bench
