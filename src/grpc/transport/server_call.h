#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "grpc/transport/methods.h"
#include "grpc/transport/open_call.h"
#include "tensorwire/grpc/server_call.h"

// The members of ServerCall, which each protocol instantiates.
namespace tensorwire {
namespace detail::rpc {

/// A specialisation names, as `Type`, the Protocol that has this request.
template <class Request>
struct ProtocolOf;

template <class Request, class Response>
class CallState {
  using Protocol = typename ProtocolOf<Request>::Type;

 public:
  template <class Handler>
  static Method method(SharedResponder responder, Handler handler) {
    auto serve = [responder = std::move(responder), handler = std::move(handler)](
                     grpc::CallbackServerContext& context, grpc::ByteBuffer& wire,
                     grpc::ByteBuffer& sent) -> grpc::ServerUnaryReactor* {
      // Held here too, so that a call which an exception drops is answered for the exception.
      std::shared_ptr<CallState> state;
      const Status read = guarded([&] {
        state = std::make_shared<CallState>(responder, sent);
        return state->read(wire);
      });
      if (!read) {
        grpc::ServerUnaryReactor* const refusal = context.DefaultReactor();
        refusal->Finish(to_status(read.error()));
        return refusal;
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
    return callback_method(Protocol::method, std::move(serve));
  }

  CallState(const SharedResponder& responder, grpc::ByteBuffer& sent)
      : charged_(responder->memory), inputs_(std::make_shared<Inputs>(responder)), sent_(sent) {}
  CallState(const CallState&) = delete;
  CallState& operator=(const CallState&) = delete;

  ~CallState() {
    if (call_ == nullptr) return;
    end([&] { return responder().own_fault("a call was dropped before it was finished"); });
  }

  const Request& request() const { return request_; }
  std::span<const TensorRef> refs() const { return refs_; }
  bool is_open() const { return call_->is_open(); }

  Result<NamedTensors> decode_inputs() {
    NamedTensors named;
    if (Status decoded = inputs_->received.decode(*responder().memory, named); !decoded) {
      return of_request(std::move(decoded).error());
    }
    return named;
  }

  bool finish(Response& response) {
    return end([&] {
      Protocol::complete(request_, response);
      return responder().template reply<Protocol>(request_, response, charged_.size(), sent_);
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
    ReceivedRequest<Protocol> received;
  };

  const Responder& responder() const { return *inputs_->responder; }

  Status read(grpc::ByteBuffer& wire) {
    TW_TRY(inputs_->received.read(wire, request_, *responder().memory, charged_));
    refs_ = inputs_->received.reader.refs(inputs_);
    call_ = OpenCall::start();
    return {};
  }

  Reservation charged_;
  std::shared_ptr<Inputs> inputs_;
  grpc::ByteBuffer& sent_;
  Request request_;
  std::vector<TensorRef> refs_;
  std::shared_ptr<OpenCall> call_;
};

template <class Protocol, class Handler>
inline constexpr MethodForm form_of_handler =
    std::invocable<Handler, grpc::ServerContext&, const typename Protocol::Request&,
                   typename Protocol::Response&>
        ? MethodForm::blocking
        : MethodForm::callback;

/// The method that carries tensors, for a handler of either form.
template <class Protocol, class Handler>
Method tensor_method(const SharedResponder& responder, Handler handler) {
  if constexpr (form_of_handler<Protocol, Handler> == MethodForm::blocking) {
    return blocking_tensor_method<Protocol>(responder, std::move(handler));
  } else {
    using State = CallState<typename Protocol::Request, typename Protocol::Response>;
    return State::method(responder, std::move(handler));
  }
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
