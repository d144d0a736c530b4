#include "own_process.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace tensorwire::bench {
namespace {

struct Outcome {
  Nanoseconds taken{0};
  std::array<char, 256> error{};  // empty on success
};

template <class T>
bool send_packet(int socket, const T& packet) {
  return send(socket, &packet, sizeof packet, MSG_NOSIGNAL) == sizeof packet;
}

template <class T>
bool receive_packet(int socket, T& packet) {
  return recv(socket, &packet, sizeof packet, 0) == sizeof packet;
}

}  // namespace

OwnProcess::OwnProcess(const std::function<std::unique_ptr<Job>()>& make) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0, "cannot make a socket pair");
  child_ = fork();
  if (child_ == 0) {
    close(ends[0]);
    obey(ends[1], make);
  }
  close(ends[1]);
  socket_ = ends[0];
  if (child_ < 0) close(socket_);
  require(child_ > 0, "cannot start a process");
}

OwnProcess::~OwnProcess() {
  shutdown(socket_, SHUT_RDWR);  // Closing is not enough: later children have the socket too.
  close(socket_);
  waitpid(child_, nullptr, 0);
}

Contender OwnProcess::contender(std::string name) {
  return {.name = std::move(name),
          .run = [this](std::size_t /*shift*/) { give(Order::run); },
          .verify = [this] { give(Order::verify); },
          .now = [this] { return spent_; }};
}

void OwnProcess::obey(int socket, const std::function<std::unique_ptr<Job>()>& make) {
  std::unique_ptr<Job> job;
  for (Order order{}; receive_packet(socket, order);) {
    Outcome outcome;
    try {
      if (job == nullptr) job = make();
      const Nanoseconds start = process_cpu_time();
      order == Order::run ? job->run() : job->verify();
      outcome.taken = process_cpu_time() - start;
    } catch (const std::exception& error) {
      std::strncpy(outcome.error.data(), error.what(), outcome.error.size() - 1);
    }
    if (!send_packet(socket, outcome)) break;
  }
  _exit(0);  // The parent's buffered output is not ours to flush.
}

void OwnProcess::give(Order order) {
  Outcome outcome;
  require(send_packet(socket_, order) && receive_packet(socket_, outcome), "the process ended");
  if (outcome.error[0] != '\0') throw std::runtime_error(outcome.error.data());
  spent_ += outcome.taken;
}

}  // namespace tensorwire::bench
