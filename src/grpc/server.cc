#include "tensorwire/grpc/server.h"

#include "core/status.h"

namespace tensorwire {

Result<std::unique_ptr<grpc::Server>> start_server(grpc::ServerBuilder& builder,
                                                   const ServerOptions& options) {
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  if (!options.accept_compressed) {
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    // gRPC may inflate a request while it is still refusing the call.
    builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  }
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server != nullptr) return server;
  return detail::core::fail(ErrorCode::io, 0,
                            "cannot start the server: a port is in use, an address is bad, or two "
                            "services have one method; gRPC's log says which");
}

}  // namespace tensorwire
