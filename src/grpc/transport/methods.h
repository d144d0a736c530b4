#pragma once

#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "grpc/transport/responder.h"

// Methods as a generated service registers them, but with unparsed messages.
namespace tensorwire::detail::rpc {

using Method = std::unique_ptr<grpc::internal::RpcServiceMethod>;
using Methods = std::vector<Method>;
using SharedResponder = std::shared_ptr<const Responder>;

/// All the methods of one service take the same form, so that only one kind of thread is started.
enum class MethodForm : bool { blocking, callback };

// Each may empty the request's buffer, which is the first.
using ServeBlocking =
    std::function<grpc::Status(grpc::ServerContext&, grpc::ByteBuffer&, grpc::ByteBuffer&)>;
using ServeCallback = std::function<grpc::ServerUnaryReactor*(
    grpc::CallbackServerContext&, grpc::ByteBuffer&, grpc::ByteBuffer&)>;

Method blocking_method(const char* path, ServeBlocking serve);
Method callback_method(const char* path, ServeCallback serve);

/// A method that carries no tensor, and answers at once.
using Answer = std::function<grpc::Status(const Reader& question, const Limits&, std::string& out)>;
Method small_method(const char* path, MethodForm form, SharedResponder responder, Answer answer);

/// The method that carries tensors, for a handler that may block.
template <class Request, class Response>
Method tensor_method(
    const char* path, SharedResponder responder,
    std::function<grpc::Status(grpc::ServerContext&, const Request&, Response&)> handler) {
  auto serve = [responder = std::move(responder), handler = std::move(handler)](
                   grpc::ServerContext& context, grpc::ByteBuffer& wire, grpc::ByteBuffer& sent) {
    Reservation charged(responder->memory);
    Request request;
    {
      ReceivedRequest received(responder->decode);
      grpc::Status status = responder->receive(wire, request, received, charged);
      if (!status.ok()) return status;
      const Status read = guarded([&] { return received.inputs.read(request.inputs); });
      if (!read) return refusal(read.error());
    }

    Response response;
    try {
      complete(request, response);
      if (grpc::Status status = handler(context, request, response); !status.ok()) return status;
    } catch (...) {
      return responder->status_of_exception();
    }
    return responder->reply(request, response, charged.size(), sent);
  };
  return blocking_method(path, std::move(serve));
}

}  // namespace tensorwire::detail::rpc
