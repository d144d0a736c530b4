#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "grpc/transport/methods.h"
#include "grpc/transport/open_call.h"
#include "message/find/ref_access.h"
#include "tensorwire/grpc/server_call.h"

// The members of ServerCall, which each protocol instantiates.
namespace tensorwire {
namespace detail::rpc {

template <class Request, class Response>
class CallState {
 public:
  template <class Handler>
  static Method method(const char* path, SharedResponder responder, Handler handler) {
    auto serve = [responder = std::move(responder), handler = std::move(handler)](
                     grpc::CallbackServerContext& context, grpc::ByteBuffer& wire,
                     grpc::ByteBuffer& sent) -> grpc::ServerUnaryReactor* {
      // Held here too, so that a call which an exception drops is answered for the exception.
      std::shared_ptr<CallState> state;
      grpc::Status received;
      const Status made = guarded([&] {
        state = std::make_shared<CallState>(responder, sent);
        received = state->receive(wire);
        return Status();
      });
      if (!made || !received.ok()) {
        grpc::ServerUnaryReactor* const refused = context.DefaultReactor();
        refused->Finish(made ? received : refusal(made.error()));
        return refused;
      }
      try {
        ServerCall<Request, Response> call;
        call.state_ = state;
        handler(context, std::move(call));
      } catch (...) {
        grpc::Status status = responder->status_of_exception();
        state->end([&] { return std::move(status); });
      }
      return state->call_.get();
    };
    return callback_method(path, std::move(serve));
  }

  CallState(const SharedResponder& responder, grpc::ByteBuffer& sent)
      : charged_(responder->memory), inputs_(std::make_shared<Inputs>(responder)), sent_(sent) {}
  CallState(const CallState&) = delete;
  CallState& operator=(const CallState&) = delete;

  ~CallState() {
    if (call_ == nullptr) return;
    end([&] {
      return own_fault("a call was dropped before it was finished", responder().on_error);
    });
  }

  const Request& request() const { return request_; }
  std::span<const TensorRef> refs() const { return refs_; }
  bool is_open() const { return call_->is_open(); }

  Result<NamedTensors> decode_inputs() {
    NamedTensors named;
    if (Status decoded = inputs_->received.inputs.read(named); !decoded) {
      return of_request(std::move(decoded).error());
    }
    return named;
  }

  bool finish(Response& response) {
    return end([&] {
      complete(request_, response);
      return responder().reply(request_, response, charged_.size(), sent_);
    });
  }

  bool fail(const Error& error) {
    return end([&] { return responder().status_of(error); });
  }

  /// Calls `answer()` for the status, unless the call has ended.
  template <class Answer>
  bool end(Answer answer) {
    if (!call_->claim()) return false;
    grpc::Status status;
    try {
      status = answer();
    } catch (const std::bad_alloc&) {
      status = {grpc::StatusCode::RESOURCE_EXHAUSTED, "out of memory"};
    }
    charged_.release();  // before the client hears, and sends its next request
    call_->Finish(std::move(status));
    return true;
  }

 private:
  /// What the refs keep alive.
  struct Inputs {
    explicit Inputs(SharedResponder own) : responder(std::move(own)), received(responder->decode) {}

    SharedResponder responder;
    ReceivedRequest received;
  };

  const Responder& responder() const { return *inputs_->responder; }

  grpc::Status receive(grpc::ByteBuffer& wire) {
    grpc::Status status = responder().receive(wire, request_, inputs_->received, charged_);
    if (!status.ok()) return status;
    const Received& inputs = inputs_->received.inputs;
    const bool is_infer = !inputs.infer.empty();
    refs_.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      refs_.push_back(RefAccess::make(
          {inputs_, &inputs.source}, is_infer ? nullptr : &inputs.protos[i].plan.wire,
          is_infer ? &inputs.infer[i] : nullptr, inputs.path(i), inputs.name(i), inputs.info(i)));
    }
    call_ = OpenCall::start();
    return status;
  }

  Reservation charged_;
  std::shared_ptr<Inputs> inputs_;
  grpc::ByteBuffer& sent_;
  Request request_;
  std::vector<TensorRef> refs_;
  std::shared_ptr<OpenCall> call_;
};

/// The method that carries tensors, for a handler that does not block.
template <class Request, class Response>
Method tensor_method(
    const char* path, SharedResponder responder,
    std::function<void(grpc::CallbackServerContext&, ServerCall<Request, Response>)> handler) {
  return CallState<Request, Response>::method(path, std::move(responder), std::move(handler));
}

}  // namespace detail::rpc

template <class Request, class Response>
ServerCall<Request, Response>::ServerCall() noexcept = default;

template <class Request, class Response>
ServerCall<Request, Response>::ServerCall(ServerCall&& other) noexcept = default;

template <class Request, class Response>
auto ServerCall<Request, Response>::operator=(ServerCall&& other) noexcept -> ServerCall& = default;

template <class Request, class Response>
ServerCall<Request, Response>::~ServerCall() = default;

template <class Request, class Response>
const Request& ServerCall<Request, Response>::request() const& noexcept {
  static const Request none;
  return state_ ? state_->request() : none;
}

template <class Request, class Response>
std::span<const TensorRef> ServerCall<Request, Response>::inputs() const& noexcept {
  return state_ ? state_->refs() : std::span<const TensorRef>();
}

template <class Request, class Response>
Result<TensorRef> ServerCall<Request, Response>::input(std::string_view name) const {
  return detail::core::guarded([&]() -> Result<TensorRef> {
    for (const TensorRef& ref : inputs()) {
      if (ref.name == name) return ref;
    }
    NamedTensors names;  // for the same words as a handler that blocks gets
    for (const TensorRef& ref : inputs()) names.set(ref.name, SharedTensor());
    Error error = names.view(name).error();
    return state_ ? detail::rpc::of_request(std::move(error)) : error;
  });
}

template <class Request, class Response>
Result<NamedTensors> ServerCall<Request, Response>::decode_inputs() const {
  if (!state_) return NamedTensors();
  return detail::core::guarded([&] { return state_->decode_inputs(); });
}

template <class Request, class Response>
bool ServerCall<Request, Response>::is_open() const noexcept {
  return state_ && state_->is_open();
}

template <class Request, class Response>
bool ServerCall<Request, Response>::finish(Response response) {
  return state_ && state_->finish(response);
}

template <class Request, class Response>
bool ServerCall<Request, Response>::finish(const grpc::Status& status) {
  if (status.ok()) return finish(Response());
  return state_ && state_->end([&] { return status; });
}

template <class Request, class Response>
bool ServerCall<Request, Response>::fail(const Error& error) {
  return state_ && state_->fail(error);
}

}  // namespace tensorwire
