#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codec/infer/infer_tensor.h"
#include "grpc/transport/incoming.h"
#include "grpc/transport/outgoing.h"
#include "tensorwire/grpc/infer.h"

// The structs of infer.h to and from KServe's messages, as in proto/tensorwire/inference.proto.
namespace tensorwire::detail::rpc {

// Of a request or a response.
inline constexpr std::uint32_t infer_model_field = 1;
inline constexpr std::uint32_t infer_version_field = 2;
inline constexpr std::uint32_t infer_id_field = 3;
inline constexpr std::uint32_t infer_message_parameters_field = 4;
inline constexpr std::uint32_t requested_outputs_field = 6;

// Of a requested output.
inline constexpr std::uint32_t requested_name_field = 1;
inline constexpr std::uint32_t requested_parameters_field = 2;

/// The kinds of a parameter, in the order of InferParameter.
enum ParameterField : std::uint32_t {
  bool_param = 1,
  int64_param,
  string_param,
  double_param,
  uint64_param,
};

class InferReader final : public Incoming {
 public:
  explicit InferReader(const DecodeOptions& options) : Incoming(options) {}

  /// Reads one message, all but its tensors, into a struct that must be empty. A failure may leave
  /// part of it there.
  Status read(std::span<const Bytes> slices, InferRequest& request);
  Status read(std::span<const Bytes> slices, InferResponse& response);

  std::size_t count() const override { return tensors_.size(); }
  const std::string& name(std::size_t i) const override { return tensors_[i].name; }

 private:
  template <class Message>
  Status read_message(std::span<const Bytes> slices, const InferFields& fields, Message& message,
                      TensorParameters& of_tensors);
  Status read_parameter(const Field& entry, int depth_left, InferParameters& parameters);
  Status read_requested_output(const Field& whole, InferRequest& request);
  Status check_tensors(TensorParameters& parameters);
  Status about(std::size_t i, Status status) const;
  DType dtype(std::size_t i) const;

  std::string path(std::size_t i) const override { return infer_tensor_path(*fields_, i); }
  TensorInfo info(std::size_t i) const override { return tensors_[i].info(dtype(i)); }
  std::size_t memory_size(std::size_t i) const override {
    return tensors_[i].memory_size(dtype(i));
  }
  Status fill(std::size_t i, std::byte* out, TensorView& view) const override {
    return about(i, tensors_[i].fill(dtype(i), out, view));
  }

  const InferFields* fields_ = nullptr;
  int depth_ = depth_allowed(options().limits);
  std::size_t parameter_count_ = 0;
  std::vector<InferTensor> tensors_;
};

struct Infer {
  using Request = InferRequest;
  using Response = InferResponse;
  using Reader = InferReader;

  static constexpr const char* method = "/inference.GRPCInferenceService/ModelInfer";

  static Status write(const Request& request, const EncodeOptions& options, Outgoing& message);
  static void complete(const Request& request, Response& response);
  static Status keep_wanted(const Request& request, Response& response);
  static Status write_reply(const Request& request, const Response& response,
                            const EncodeOptions& options, Outgoing& message);
};

}  // namespace tensorwire::detail::rpc
