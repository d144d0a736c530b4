#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "tensorwire/named_tensors.h"
#include "tensorwire/tensor_ref.h"

// What the services of both protocols share.
namespace tensorwire {
namespace detail {

namespace rpc {
template <class Request, class Response>
class CallState;
}

/// `Blocking` is tried first, because trying a generic lambda with the wrong arguments is an error.
template <class F, class Blocking, class Async>
concept AsyncHandlerOnly = (!std::convertible_to<F, Blocking>) && std::convertible_to<F, Async>;

}  // namespace detail

/// What one request may take by default: fit for callers who are not trusted.
inline constexpr Limits request_limits{.max_decoded_bytes = std::size_t{256} << 20,
                                       .max_fill_bytes = std::size_t{64} << 20,
                                       .max_depth = 32,
                                       .max_tensors = 4096};

/// Bounds on the memory of all the calls of one service.
struct ServiceMemory {
  /// For requests, their decoded inputs, and replies until they are sent. A call that would pass it
  /// gets RESOURCE_EXHAUSTED. By default it is 1 GiB, which only a call that is alone may pass.
  std::optional<std::size_t> max_bytes_in_flight{};
  /// The input memory of finished calls that is kept for later ones, until traffic falls.
  std::size_t max_bytes_kept = std::size_t{64} << 20;
};

/// One call that waits for its answer: a PredictCall or an InferCall. Move it anywhere, and finish
/// it from any thread. Its members may be called from several threads at once.
///
/// A call ends exactly once: by finish or fail; when it is cancelled by its client, its deadline or
/// the server's shutdown; or as INTERNAL, when this object is dropped. The object and its inputs
/// stay usable afterwards, even once the server and the service are gone. By default, and once
/// moved from, it is a call that has ended and has no inputs.
template <class Request, class Response>
class TENSORWIRE_API ServerCall {
 public:
  ServerCall() noexcept;
  ServerCall(ServerCall&& other) noexcept;
  ServerCall& operator=(ServerCall&& other) noexcept;
  ~ServerCall();

  /// All of the request but its tensors: `request().inputs` is empty.
  const Request& request() const& noexcept;
  const Request& request() const&& = delete;

  /// The inputs in wire order: within the limits, but not yet decoded. These refs keep the
  /// request's bytes alive.
  std::span<const TensorRef> inputs() const& noexcept;
  std::span<const TensorRef> inputs() const&& = delete;

  /// The input of this name, or a `not_found` that lists the names there are.
  Result<TensorRef> input(std::string_view name) const;

  /// Decodes every input, as for a handler that blocks.
  Result<NamedTensors> decode_inputs() const;

  /// Whether the call still waits. Work for one that does not can be skipped.
  bool is_open() const noexcept;

  /// Answers. An empty model, version or id is taken from the request, and outputs that it did not
  /// ask for are left out. These three return false, and do nothing, if the call had ended.
  bool finish(Response response);
  bool finish(const grpc::Status& status);

  /// Ends the call as if value() had thrown `error`: INVALID_ARGUMENT if this call's inputs have
  /// just given that error on this thread, and otherwise INTERNAL, with the detail for `on_error`.
  bool fail(const Error& error);

 private:
  friend class detail::rpc::CallState<Request, Response>;

  std::shared_ptr<detail::rpc::CallState<Request, Response>> state_;
};

}  // namespace tensorwire
