#pragma once

#include <string>

// Serialized messages for the message rows, generated from fixed seeds.
namespace tensorwire::bench {

/// A SavedModel of about 1 MB: thousands of nodes in functions, with small constants among them.
std::string graph_heavy_saved_model();

/// 256 MiB of weights, a third each in tensors of 256 KiB, 1 MiB and 16 MiB.
std::string large_frozen_graph();
std::string large_onnx_model();

/// A CostGraphDef, a type that can hold no tensor.
std::string cost_graph();

}  // namespace tensorwire::bench
