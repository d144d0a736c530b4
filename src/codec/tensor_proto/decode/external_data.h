#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "codec/tensor_proto/decode/plan.h"
#include "io/byte_source.h"

namespace tensorwire::detail::codec {

/// Where the raw bytes of an external tensor lie. There are Plan::raw_size() of them.
struct ExternalData {
  Content file;
  std::size_t offset;
};

/// Opens a file by its location, relative to the options' `external_data_dir`.
using OpenDataFile = std::function<Result<Content>(const std::string& location)>;

/// Opens the file that a described tensor names, which must lie inside the options' folder, and
/// checks the range against the file and the shape. Whoever lists many tensors gives `open`, so
/// that each file is opened once.
Result<ExternalData> open_external_data(const Plan& plan, const OpenDataFile& open = {});

}  // namespace tensorwire::detail::codec
