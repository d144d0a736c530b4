#pragma once

#include <span>
#include <string>
#include <vector>

#include "codec/tensor_proto/decode/plan.h"
#include "grpc/predict/fields.h"
#include "grpc/transport/incoming.h"
#include "grpc/transport/outgoing.h"
#include "tensorwire/grpc/predict.h"

// The structs of predict.h to and from TensorFlow Serving's messages. The adapter gives the same
// results, but its way through generated messages and paths adds a fifth to a small call.
namespace tensorwire::detail::rpc {

/// Reads by protobuf's rules: fields come in any order, a message that is given twice merges, and
/// the last entry of a name wins.
class PredictReader final : public Incoming {
 public:
  explicit PredictReader(const DecodeOptions& options) : Incoming(options) {}

  /// Reads one message, all but its tensors, into a struct that must be empty. A failure may leave
  /// part of it there.
  Status read(std::span<const Bytes> slices, PredictRequest& request);
  Status read(std::span<const Bytes> slices, PredictResponse& response);

  std::size_t count() const override { return plans_.size(); }
  const std::string& name(std::size_t i) const override { return entries_[i].name; }

 private:
  struct Entry {
    std::string name;
    std::size_t first_piece;
    std::size_t piece_count = 0;
  };

  template <class ReadOther>
  Status read_message(std::span<const Bytes> slices, const PredictFields& fields, ModelSpec& model,
                      ReadOther read_other);
  Status read_entry(const Field& whole);
  Status plan_tensors();

  std::string path(std::size_t i) const override;
  TensorInfo info(std::size_t i) const override;
  std::size_t memory_size(std::size_t i) const override { return plans_[i].memory_size(); }
  Status fill(std::size_t i, std::byte* out, TensorView& view) const override;

  const PredictFields* fields_ = nullptr;
  int depth_ = depth_allowed(options().limits);
  std::vector<Reader> pieces_;
  std::vector<Entry> entries_;  // once planned, without those that were replaced
  std::vector<WireTensor> wires_;
  std::vector<Plan> plans_;
};

struct Predict {
  using Request = PredictRequest;
  using Response = PredictResponse;
  using Reader = PredictReader;

  static constexpr const char* method = "/tensorflow.serving.PredictionService/Predict";

  static Status write(const Request& request, const EncodeOptions& options, Outgoing& message);
  static void complete(const Request& request, Response& response);
  static Status keep_wanted(const Request& request, Response& response);
  static Status write_reply(const Request& request, const Response& response,
                            const EncodeOptions& options, Outgoing& message);
};

}  // namespace tensorwire::detail::rpc
