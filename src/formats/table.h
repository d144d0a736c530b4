#pragma once

#include <array>

#include "formats/checkpoint/format.h"
#include "formats/npy/format.h"
#include "formats/npz/format.h"
#include "formats/protobuf/format.h"
#include "formats/safetensors/format.h"
#include "formats/torch/format.h"

namespace tensorwire::detail::formats {

/// Every format of model file, in the order in which they are tried. `Row` is Signature or Format.
/// To add a format, give it a folder with a format.h like the others', and a row here.
template <class Row>
inline constexpr std::array format_table{
    Row::template of<NpyFormat>(),        Row::template of<NpzFormat>(),
    Row::template of<TorchFormat>(),      Row::template of<SafetensorsFormat>(),
    Row::template of<CheckpointFormat>(), Row::template of<ProtobufFormat>(),
};

/// The row whose extension the path has, or null.
template <class Row>
const Row* format_named_by(const std::filesystem::path& path) {
  for (const Row& row : format_table<Row>) {
    if (row.names(path)) return &row;
  }
  return nullptr;
}

/// The first row whose signature the file has, or null.
inline const Signature* signature_of(const FileEnds& ends) {
  for (const Signature& row : format_table<Signature>) {
    if (row.matches(ends)) return &row;
  }
  return nullptr;
}

}  // namespace tensorwire::detail::formats
