#pragma once

#include <string>
#include <string_view>

#include "codec/wire/field.h"
#include "tensorwire/grpc/metadata.h"

// KServe's methods, and the messages of its metadata and health calls.
namespace tensorwire::detail::rpc {

inline constexpr const char* model_infer_method = "/inference.GRPCInferenceService/ModelInfer";
inline constexpr const char* model_metadata_method =
    "/inference.GRPCInferenceService/ModelMetadata";
inline constexpr const char* server_metadata_method =
    "/inference.GRPCInferenceService/ServerMetadata";
inline constexpr const char* model_ready_method = "/inference.GRPCInferenceService/ModelReady";
inline constexpr const char* server_ready_method = "/inference.GRPCInferenceService/ServerReady";
inline constexpr const char* server_live_method = "/inference.GRPCInferenceService/ServerLive";

/// The question of ModelMetadata and of ModelReady.
Result<std::string> write_model_question(std::string_view name, std::string_view version);
Status read_model_question(const Reader& message, const Limits& limits, std::string& name,
                           std::string& version);

/// The answer of each health call.
std::string write_health(bool is_well);
Status read_answer(const Reader& message, const Limits& limits, bool& is_well);

Result<std::string> write_metadata(const ModelMetadata& model);
Status read_answer(const Reader& message, const Limits& limits, ModelMetadata& model);

Result<std::string> write_metadata(const ServerMetadata& server);
Status read_answer(const Reader& message, const Limits& limits, ServerMetadata& server);

}  // namespace tensorwire::detail::rpc
