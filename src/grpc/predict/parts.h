#pragma once

#include <cstdint>
#include <string>

#include "codec/wire/field.h"
#include "tensorwire/grpc/predict.h"

// The small messages inside TensorFlow Serving's requests. Each append adds one as field `number`.
namespace tensorwire::detail::rpc {

Status merge_model(const Reader& message, int depth_left, ModelSpec& model);
Status append_model(std::string& out, std::uint32_t number, const ModelSpec& model);

Status merge_options(const Reader& message, int depth_left, const Limits& limits,
                     PredictStreamedOptions& options);
Status append_options(std::string& out, std::uint32_t number,
                      const PredictStreamedOptions& options);

Status merge_options(const Reader& message, int depth_left, const Limits& limits,
                     PredictRequestOptions& options);
void append_options(std::string& out, std::uint32_t number, const PredictRequestOptions& options);

}  // namespace tensorwire::detail::rpc
