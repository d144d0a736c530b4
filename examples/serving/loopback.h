#pragma once

// The examples listen on, and call, 127.0.0.1 only.

#include <grpcpp/grpcpp.h>
#include <tensorwire/grpc.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <memory>
#include <string>

inline constexpr int largest_message = 256 << 20;

inline std::shared_ptr<grpc::Channel> channel_to(std::uint16_t port) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(largest_message);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // gRPC would proxy even a loopback address
  return grpc::CreateCustomChannel("ipv4:127.0.0.1:" + std::to_string(port),
                                   grpc::InsecureChannelCredentials(), arguments);
}

/// Call it before any thread starts, so that only serve_until sees these signals.
inline sigset_t block_stop_signals() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  return stop;
}

/// Gives the program's exit status. Port 0 is any free one.
inline int serve_until(const sigset_t& stop, grpc::Service& service, std::uint16_t port) {
  int bound_port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:" + std::to_string(port), grpc::InsecureServerCredentials(),
                           &bound_port);
  builder.SetMaxReceiveMessageSize(largest_message);
  builder.RegisterService(&service);
  const auto server = tensorwire::start_server(builder);
  if (!server) {
    std::cerr << "cannot listen on 127.0.0.1:" << port << '\n';
    return 1;
  }
  std::cout << "listening on 127.0.0.1:" << bound_port << '\n' << std::flush;

  int received = 0;
  sigwait(&stop, &received);
  (*server)->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(5));
  return 0;
}
