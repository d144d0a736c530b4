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
#include "tensorwire/types/tensor_ref.h"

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

/// Limits, with defaults that are fit for callers who are not trusted. Setting one keeps the
/// others.
struct RequestLimits {
  std::size_t max_decoded_bytes = std::size_t{256} << 20;
  std::size_t max_fill_bytes = std::size_t{64} << 20;
  int max_depth = 32;
  std::size_t max_tensors = 4096;

  constexpr operator Limits() const {
    return {max_decoded_bytes, max_fill_bytes, max_depth, max_tensors};
  }
};

/// What one request may take by default.
inline constexpr Limits request_limits = RequestLimits();

/// DecodeOptions for a service's inputs, with RequestLimits.
struct RequestOptions {
  Dialect dialect = Dialect::tensorflow;
  std::optional<DType> convert_to{};
  bool lenient = false;
  RequestLimits limits{};
  OutOfRange out_of_range = OutOfRange::error;

  operator DecodeOptions() const {
    return {.convert_to = convert_to,
            .lenient = lenient,
            .limits = limits,
            .out_of_range = out_of_range};
  }
};

/// EncodeOptions for Predict's outputs. TensorFlow Serving answers in typed fields, and many
/// clients read only those.
struct PredictReplyOptions {
  Dialect dialect = Dialect::tensorflow;
  Encoding encoding = Encoding::typed;
  std::optional<DType> convert_to{};
  bool align = false;
  OutOfRange out_of_range = OutOfRange::error;

  operator EncodeOptions() const {
    return {.encoding = encoding,
            .convert_to = convert_to,
            .align = align,
            .out_of_range = out_of_range};
  }
};

inline Limits::operator RequestLimits() const {
  return {max_decoded_bytes, max_fill_bytes, max_depth, max_tensors};
}

/// DecodeOptions in which no limit has been set give a service its own.
inline DecodeOptions::operator RequestOptions() const {
  const Limits unset;
  const bool are_set = limits.max_decoded_bytes != unset.max_decoded_bytes ||
                       limits.max_fill_bytes != unset.max_fill_bytes ||
                       limits.max_depth != unset.max_depth ||
                       limits.max_tensors != unset.max_tensors;
  return {dialect, convert_to, lenient, are_set ? limits : request_limits, out_of_range};
}

inline EncodeOptions::operator PredictReplyOptions() const {
  return {dialect, encoding, convert_to, align, out_of_range};
}

/// Bounds on the memory of all the calls of one service.
struct ServiceMemory {
  /// For requests, their decoded inputs, and replies until they are sent. A call that would pass it
  /// gets RESOURCE_EXHAUSTED. By default it is 1 GiB, which only a call that is alone may pass.
  std::optional<std::size_t> max_bytes_in_flight{};
  /// What the library may keep of freed memory, beyond its usual amount, until traffic falls.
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

  /// Ends the call as if value() had thrown `error`: INVALID_ARGUMENT for a fault in an input
  /// (see Error::whose), and otherwise INTERNAL, with the detail for `on_error`.
  bool fail(const Error& error);

 private:
  friend class detail::rpc::CallState<Request, Response>;

  std::shared_ptr<detail::rpc::CallState<Request, Response>> state_;
};

}  // namespace tensorwire
