#include "formats/protobuf/known_types.h"

namespace tensorwire::detail::formats {

std::span<const KnownType> known_types() {
  static constexpr KnownType types[] = {
      {"tensorflow.TensorProto", {"dtype"}, "", Dialect::tensorflow},
      {"onnx.TensorProto", {"data_type"}, "", Dialect::onnx},
      // Without a map, it is the same as TensorFlow's.
      {"hydrosphere.tensorflow.TensorProto", {"map_val"}, "", Dialect::hydrosphere},
      {"tensorflow.GraphDef", {"node.op", "library.function.signature", "versions.producer"}},
      {"tensorflow.SavedModel",
       {"meta_graphs.meta_info_def", "meta_graphs.graph_def.node.op"},
       "saved_model.pb"},
      {"tensorflow.MetaGraphDef",
       {"graph_def.node.op", "meta_info_def.stripped_op_list.op.name", "meta_info_def.tags"},
       ".meta"},
      {"onnx.ModelProto", {"graph.node", "graph.name", "graph.initializer"}, ".onnx"},
      {"onnx.GraphProto", {"node.op_type", "initializer.data_type"}},
      {"onnx.SequenceProto",
       {"name elem_type", "tensor_values.data_type", "sequence_values.elem_type"}},
      {"onnx.OptionalProto",
       {"name elem_type", "tensor_value.data_type", "sequence_value.elem_type"}},
      {"tensorflow.serving.PredictRequest",
       {"inputs.key inputs.value.dtype", "inputs.value.tensor_shape"}},
      {"tensorflow.serving.PredictResponse",
       {"outputs.key outputs.value.dtype", "outputs.value.tensor_shape"}},
      {"tensorflow.serving.PredictionLog",
       {"predict_log.request", "predict_log.response", "log_metadata.model_spec.name"}},
      {"tensorflow.Example",
       {"features.feature.value.bytes_list", "features.feature.value.float_list",
        "features.feature.value.int64_list"}},
      {"inference.ModelInferRequest", {"inputs.name inputs.datatype"}},
      {"inference.ModelInferResponse", {"outputs.name outputs.datatype"}},
      {"inference.ModelStreamInferResponse",
       {"infer_response.outputs.name infer_response.outputs.datatype"}},
      {"tensorflow.eager.QueueResponse", {"tensor.dtype", "shape.dim.size"}},
      {"tensorflow.eager.EnqueueResponse",
       {"queue_response.tensor.tensor_shape", "queue_response.shape.dim.size"}},
      {"tensorflow.Event", {"wall_time", "summary.value.tag"}},
      {"tensorflow.OpList", {"op.input_arg.name", "op.output_arg.name", "op.attr.type"}},
      {"tensorflow.CostGraphDef", {"node.id", "node.output_info.dtype", "node.compute_cost"}},
      {"tensorflow.ClusterDef", {"job.tasks.value"}},
      {"tensorflow.SequenceExample",
       {"feature_lists.feature_list.value.feature.bytes_list",
        "feature_lists.feature_list.value.feature.float_list",
        "feature_lists.feature_list.value.feature.int64_list"}},
  };
  return types;
}

}  // namespace tensorwire::detail::formats
