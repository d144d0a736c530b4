#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <memory>

#include "tensorwire/result.h"

namespace tensorwire {

struct ServerOptions {
  /// Old versions of gRPC inflate a compressed request before they apply their size limit, so that
  /// a request can take a thousand times its size. Without this, such a request is UNIMPLEMENTED.
  bool accept_compressed = false;
};

/// As builder.BuildAndStart(), but a port that is in use is an `io` error. By default gRPC lets two
/// servers listen on one port, and gives each a share of the calls.
TENSORWIRE_API Result<std::unique_ptr<grpc::Server>> start_server(
    grpc::ServerBuilder& builder, const ServerOptions& options = {});

}  // namespace tensorwire
