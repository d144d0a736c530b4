#include "grpc/transport/methods.h"

#include <grpcpp/support/method_handler.h>

#if __has_include(<grpcpp/impl/server_callback_handlers.h>)
#include <grpcpp/impl/server_callback_handlers.h>
#else
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#endif

namespace tensorwire::detail::rpc {
namespace {

using grpc::internal::RpcServiceMethod;

// gRPC makes a buffer for each call, and only lends it as const.
grpc::ByteBuffer& own_buffer(const grpc::ByteBuffer* received) {
  return *const_cast<grpc::ByteBuffer*>(received);
}

}  // namespace

Method blocking_method(const char* path, ServeBlocking serve) {
  auto run = [serve = std::move(serve)](void*, grpc::ServerContext* context,
                                        const grpc::ByteBuffer* received, grpc::ByteBuffer* sent) {
    return serve(*context, own_buffer(received), *sent);
  };
  return std::make_unique<RpcServiceMethod>(
      path, RpcServiceMethod::NORMAL_RPC,
      new grpc::internal::RpcMethodHandler<void, grpc::ByteBuffer, grpc::ByteBuffer>(std::move(run),
                                                                                     nullptr));
}

Method callback_method(const char* path, ServeCallback serve) {
  auto method = std::make_unique<RpcServiceMethod>(
      path, RpcServiceMethod::NORMAL_RPC,
      new grpc::internal::CallbackUnaryHandler<grpc::ByteBuffer, grpc::ByteBuffer>(
          [serve = std::move(serve)](grpc::CallbackServerContext* context,
                                     const grpc::ByteBuffer* received, grpc::ByteBuffer* sent) {
            return serve(*context, own_buffer(received), *sent);
          }));
  method->SetServerApiType(RpcServiceMethod::ApiType::RAW_CALL_BACK);
  return method;
}

Method small_method(const char* path, MethodForm form, SharedResponder responder, Answer answer) {
  auto serve = [responder = std::move(responder), answer = std::move(answer)](
                   const grpc::ByteBuffer& received, grpc::ByteBuffer& sent) -> grpc::Status {
    try {
      grpc::Status status;
      std::string out;
      const Status read = with_message(received, [&](const Reader& question) {
        status = answer(question, responder->decode.limits, out);
        return Status();
      });
      if (!read) return refusal(read.error());
      sent = copy_of(out);
      return status;
    } catch (...) {
      return responder->status_of_exception();
    }
  };
  if (form == MethodForm::blocking) {
    return blocking_method(path, [serve](grpc::ServerContext&, grpc::ByteBuffer& received,
                                         grpc::ByteBuffer& sent) { return serve(received, sent); });
  }
  return callback_method(path, [serve](grpc::CallbackServerContext& context,
                                       grpc::ByteBuffer& received, grpc::ByteBuffer& sent) {
    grpc::ServerUnaryReactor* const reactor = context.DefaultReactor();
    reactor->Finish(serve(received, sent));
    return reactor;
  });
}

}  // namespace tensorwire::detail::rpc
