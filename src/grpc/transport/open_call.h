#pragma once

#include <grpcpp/support/server_callback.h>

#include <atomic>
#include <memory>

namespace tensorwire::detail::rpc {

/// gRPC's side of a call that is answered later. Whoever claims it, alone, must call Finish. Until
/// then the server cannot end, so the claimant may use the reply's buffer and the user's callbacks.
class OpenCall final : public grpc::ServerUnaryReactor {
 public:
  /// It keeps itself alive until gRPC is done with it.
  static std::shared_ptr<OpenCall> start() {
    auto call = std::make_shared<OpenCall>();
    call->self_ = call;
    return call;
  }

  bool is_open() const { return open_.load(); }
  bool claim() { return open_.exchange(false); }

 private:
  // A server's shutdown waits for every call to finish, and the user may hold this one for good.
  void OnCancel() override {
    if (claim()) Finish(grpc::Status::CANCELLED);
  }

  void OnDone() override { const auto last = std::move(self_); }

  // Once it is claimed, neither of the above is worth the thread switch that gRPC would make.
  bool InternalInlineable() override { return !is_open(); }

  std::atomic<bool> open_ = true;
  std::shared_ptr<OpenCall> self_;
};

}  // namespace tensorwire::detail::rpc
