#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "race.h"

namespace tensorwire::bench {

/// Runs a program to its end, with its standard output in the file `output`. Throws if it fails.
inline void run_program(std::vector<std::string> words, const std::string& output = "/dev/null") {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  int status = 1;
  if (posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ) == 0) {
    waitpid(child, &status, 0);
  }
  posix_spawn_file_actions_destroy(&actions);
  require(status == 0, "a program failed");
}

}  // namespace tensorwire::bench
