#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "message/find/schema.h"

// A graph states the type of a weight in more places than the tensor: a TensorFlow node in its
// attributes, and an ONNX graph in its inputs, outputs and casts.
namespace tensorwire::detail::message {

/// A tensor that is written with another dtype than it was parsed with, or in another place.
struct EditedTensor {
  std::string path;
  std::string name;
  DType was;
  DType is;
};

/// By the offset of the tensor in the message.
using EditedTensors = std::map<std::size_t, EditedTensor>;

/// Refuses a message in which a graph does not agree with the dtype of an edited tensor. Protobuf
/// must have serialized `message`, so that no field of it is given twice.
Status check_graph_types(const Reader& message, const TypePlan& type, const Descriptor& descriptor,
                         const EditedTensors& edited);

}  // namespace tensorwire::detail::message
