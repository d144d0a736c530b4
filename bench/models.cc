#include "models.h"

#include <array>
#include <random>

#include "tensorwire/onnx.pb.h"
#include "tensorwire/runtime.pb.h"
#include "tensorwire/saved_model.pb.h"
#include "workload.h"

namespace tensorwire::bench {
namespace {

proto::TensorProto& make_constant(proto::NodeDef& node, proto::DataType dtype, const Shape& shape) {
  node.set_op("Const");
  (*node.mutable_attr())["dtype"].set_type(dtype);
  proto::TensorProto& tensor = *(*node.mutable_attr())["value"].mutable_tensor();
  set_header(tensor, dtype, shape);
  return tensor;
}

std::string content_of(std::span<const float> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// As in real graphs, most constants are scalars, axes and shapes.
void make_small_constant(proto::NodeDef& node, std::minstd_rand& random) {
  const auto kind = random() % 100;
  if (kind < 45) {
    make_constant(node, proto::DT_INT32, {}).add_int_val(static_cast<int>(random() % 4) - 1);
  } else if (kind < 60) {
    make_constant(node, proto::DT_FLOAT, {}).add_float_val(0.5F);
  } else if (kind < 98) {
    const std::array<std::int32_t, 3> dims{1, static_cast<std::int32_t>(random() % 256), -1};
    make_constant(node, proto::DT_INT32, {3})
        .mutable_tensor_content()
        ->assign(reinterpret_cast<const char*>(dims.data()), sizeof dims);
  } else {
    make_constant(node, proto::DT_FLOAT, {256}).set_tensor_content(content_of(random_floats(256)));
  }
}

void make_operation(proto::NodeDef& node, const std::string& input, std::minstd_rand& random) {
  constexpr std::array operations{"Conv2D", "BiasAdd", "Reshape", "Mul", "StridedSlice", "Relu"};
  node.set_op(operations[random() % operations.size()]);
  node.add_input(input + ":output:0");
  node.add_input(input + "/ReadVariableOp:value:0");
  (*node.mutable_attr())["T"].set_type(proto::DT_FLOAT);
  if (node.op() == "Conv2D") {
    (*node.mutable_attr())["padding"].set_s("SAME");
    for (int i = 0; i < 4; ++i) (*node.mutable_attr())["strides"].mutable_list()->add_i(1);
  }
}

/// Calls `add(name, values)` for each weight of a large model.
template <class Add>
void for_each_large_weight(Add add) {
  const std::vector<float> values = random_floats(17 * mib / sizeof(float));
  std::size_t index = 0;
  const auto add_some = [&](std::size_t count, std::size_t size) {
    for (std::size_t i = 0; i < count; ++i, ++index) {
      add("layer_" + std::to_string(index) + "/weight",
          std::span(values).subspan(index, size / sizeof(float)));
    }
  };
  for (int stage = 0; stage < 5; ++stage) {
    add_some(stage == 0 ? 72 : 70, 256 * kib);
    add_some(stage == 0 ? 20 : 17, mib);
    add_some(1, 16 * mib);
  }
}

}  // namespace

std::string graph_heavy_saved_model() {
  std::minstd_rand random(1);
  proto::SavedModel model;
  proto::FunctionDefLibrary& library =
      *model.add_meta_graphs()->mutable_graph_def()->mutable_library();
  for (int f = 0; f < 20; ++f) {
    proto::FunctionDef& function = *library.add_function();
    function.mutable_signature()->set_name("__inference_model_" + std::to_string(f));
    std::string previous = "inputs";
    for (int n = 0; n < 330; ++n) {
      proto::NodeDef& node = *function.add_node_def();
      node.set_name("model/block_" + std::to_string(n / 10) + "/layer_" + std::to_string(n));
      proto::TensorShapeProto& shape =
          *(*node.mutable_attr())["_output_shapes"].mutable_list()->add_shape();
      if (random() % 5 < 2) {
        make_small_constant(node, random);
      } else {
        make_operation(node, previous, random);
        for (const int size : {-1, 172, 264}) shape.add_dim()->set_size(size);
      }
      previous = node.name();
    }
  }
  return model.SerializeAsString();
}

std::string large_frozen_graph() {
  proto::GraphDef graph;
  for_each_large_weight([&](const std::string& name, std::span<const float> values) {
    proto::NodeDef& node = *graph.add_node();
    node.set_name(name);
    make_constant(node, proto::DT_FLOAT, {values.size()}).set_tensor_content(content_of(values));
  });
  return graph.SerializeAsString();
}

std::string large_onnx_model() {
  proto::onnx::ModelProto model;
  for_each_large_weight([&](const std::string& name, std::span<const float> values) {
    proto::onnx::TensorProto& tensor = *model.mutable_graph()->add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(proto::onnx::TensorProto::FLOAT);
    tensor.add_dims(static_cast<std::int64_t>(values.size()));
    tensor.set_raw_data(content_of(values));
    proto::onnx::NodeProto& node = *model.mutable_graph()->add_node();
    node.set_op_type("MatMul");
    node.add_input(name);
  });
  return model.SerializeAsString();
}

std::string cost_graph() {
  proto::CostGraphDef graph;
  for (int id = 1; id <= 1000; ++id) {
    proto::CostGraphDef::Node& node = *graph.add_node();
    node.set_name("model/layer_" + std::to_string(id));
    node.set_device("/job:localhost/replica:0/task:0/device:CPU:0");
    node.set_id(id);
    node.add_input_info()->set_preceding_node(id - 1);
    node.add_output_info()->set_size(64 * id);
    node.set_compute_cost(id % 97);
  }
  return graph.SerializeAsString();
}

}  // namespace tensorwire::bench
