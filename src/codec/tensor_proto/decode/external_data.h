#pragma once

#include <cstddef>
#include <memory>

#include "codec/tensor_proto/decode/plan.h"
#include "io/byte_source.h"

namespace tensorwire::detail::codec {

/// Where the raw bytes of an external tensor lie. There are Plan::raw_size() of them.
struct ExternalData {
  std::shared_ptr<const FileSource> file;
  std::size_t offset;
};

/// Opens the file that a described tensor names, which must lie inside the options' folder, and
/// checks the range against the file and the shape.
Result<ExternalData> open_external_data(const Plan& plan);

}  // namespace tensorwire::detail::codec
