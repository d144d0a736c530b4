#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace tensorwire::test {

/// A server on a free port of 127.0.0.1.
class Loopback {
 public:
  static constexpr int grpc_default_limit = 4 << 20;
  static constexpr int large_limit = 256 << 20;

  explicit Loopback(grpc::Service& service, int receive_limit = large_limit)
      : Loopback([&](grpc::ServerBuilder& builder) { builder.RegisterService(&service); },
                 receive_limit) {}

  explicit Loopback(const std::function<void(grpc::ServerBuilder&)>& add_services,
                    int receive_limit = large_limit) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_);
    builder.SetMaxReceiveMessageSize(receive_limit);
    add_services(builder);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) throw std::runtime_error("cannot listen on 127.0.0.1");
  }

  /// A channel with a connection of its own.
  std::shared_ptr<grpc::Channel> channel(int receive_limit = large_limit) const {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(receive_limit);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    return grpc::CreateCustomChannel("ipv4:127.0.0.1:" + std::to_string(port_),
                                     grpc::InsecureChannelCredentials(), arguments);
  }

  /// A channel with no socket, which passes slices on as they are cut.
  std::shared_ptr<grpc::Channel> in_process_channel() const {
    return server_->InProcessChannel({});
  }

  /// Cancels the calls that are in flight, and waits until they have ended.
  void shut_down() const { server_->Shutdown(std::chrono::system_clock::now()); }

 private:
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace tensorwire::test
