#pragma once

#include <cstdint>
#include <string>

#include "codec/elements/allowance.h"
#include "codec/wire/field.h"
#include "tensorwire/requests.h"

// The small messages inside TensorFlow Serving's requests. Each append adds one as field `number`.
// Two bytes on the wire take dozens in memory, so each entry of a list is taken from `entries`.
namespace tensorwire::detail::codec {

Status merge_model(const Reader& message, int depth_left, ModelSpec& model);
Status append_model(std::string& out, std::uint32_t number, const ModelSpec& model);

Status merge_options(const Reader& message, int depth_left, Allowance& entries,
                     PredictStreamedOptions& options);
Status append_options(std::string& out, std::uint32_t number,
                      const PredictStreamedOptions& options);

Status merge_options(const Reader& message, int depth_left, Allowance& entries,
                     PredictRequestOptions& options);
void append_options(std::string& out, std::uint32_t number, const PredictRequestOptions& options);

}  // namespace tensorwire::detail::codec
