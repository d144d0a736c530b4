#pragma once

#include "tensorwire/onnx.pb.h"
#include "weights/models.h"

namespace tensorwire::test {

namespace fs = std::filesystem;
namespace onnx = proto::onnx;

using Contents = std::map<std::string, std::string>;

/// The weights, attachments and metadata of a model, or why it does not load.
inline Contents contents_of(const fs::path& path) {
  const auto model = open_weights(path);
  const auto loaded = model ? load_weights(*model) : model.error();
  const auto attachments = loaded ? model->attachments() : loaded.error();
  if (!attachments) return {{"error", attachments.error().message}};
  Contents all = identities(*loaded);
  for (const Attachment& one : *attachments) all["attached " + one.name] = outcome(one.read());
  for (const auto& [key, value] : model->metadata()) all["metadata " + key] = value;
  return all;
}

/// Every name under a folder, with the content of each file and the target of each link.
inline Contents tree_of(const fs::path& folder) {
  Contents all;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    all[entry.path().lexically_relative(folder)] =
        entry.is_symlink()     ? "link to " + read_symlink(entry.path()).native()
        : entry.is_directory() ? "folder"
                               : file_content(entry.path());
  }
  return all;
}

inline NamedTensors one_tensor(const std::string& name, Tensor tensor) {
  NamedTensors tensors;
  tensors.set(name, std::move(tensor));
  return tensors;
}

/// Other values for every float32 weight of a model.
inline NamedTensors other_floats(const fs::path& model) {
  NamedTensors changed;
  float first = 0.5F;
  for (const auto& [name, tensor] : load_weights(model).value()) {
    if (tensor.dtype() == DType::float32) changed.set(name, counting(tensor.shape(), ++first));
  }
  return changed;
}

inline void fill_onnx(onnx::TensorProto& proto, const std::string& name, const Tensor& values) {
  ASSERT_TRUE(
      proto.ParseFromString(encode(values, {.dialect = Dialect::onnx, .name = name}).value()));
}

inline onnx::NodeProto& add_onnx_node(onnx::GraphProto& graph, const std::string& op,
                                      const std::vector<std::string>& inputs,
                                      const std::string& output) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(op);
  for (const std::string& input : inputs) node.add_input(input);
  node.add_output(output);
  return node;
}

/// y = x w + b.
inline onnx::ModelProto dense_onnx() {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(13);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("dense");
  fill_onnx(*graph.add_initializer(), "w", counting({200, 100}));
  fill_onnx(*graph.add_initializer(), "b", counting({100}));
  add_onnx_node(graph, "MatMul", {"x", "w"}, "product");
  add_onnx_node(graph, "Add", {"product", "b"}, "y");
  graph.add_input()->set_name("x");
  graph.add_output()->set_name("y");
  return model;
}

/// Writes that model with `w` in the file `data` beside it.
inline fs::path write_external_onnx(const ScratchFolder& folder, const fs::path& name,
                                    const std::string& data) {
  onnx::ModelProto model = dense_onnx();
  onnx::TensorProto& weight = *model.mutable_graph()->mutable_initializer(0);
  folder.write((name.parent_path() / data).native(), weight.raw_data());
  weight.clear_raw_data();
  weight.set_data_location(onnx::TensorProto::EXTERNAL);
  auto& entry = *weight.add_external_data();
  entry.set_key("location");
  entry.set_value(data);
  return folder.write(name.native(), model.SerializeAsString());
}

class Updating : public ModelTest {
 protected:
  /// A copy of a sample, with the files that belong to it.
  fs::path copied(const std::string& name) const {
    const fs::path source = sample(name);
    for (const auto& entry : fs::directory_iterator(source.parent_path())) {
      if (entry.path().stem() == source.filename())
        fs::copy(entry.path(), folder_ / entry.path().filename().native(),
                 fs::copy_options::recursive);
    }
    return folder_ / source.filename().native();
  }

  /// A folder of three shards and a configuration.
  fs::path sharded(const std::string& name) const {
    folder_.write(name + "/config.json", "{}");
    save_weights(folder_ / name / "model.safetensors", small_model(), {.max_shard_bytes = 24})
        .value();
    return folder_ / name;
  }

  /// The same as a snapshot of a model cache, whose files are links to blobs.
  fs::path snapshot() const {
    const fs::path blobs = sharded("models--a--b/blobs_to_be");
    fs::rename(blobs, folder_ / "models--a--b/blobs");
    const fs::path links = folder_ / "models--a--b/snapshots/main";
    create_directories(links);
    for (const std::string& name : names_in(folder_ / "models--a--b/blobs"))
      fs::create_symlink("../../blobs/" + name, links / name);
    return links;
  }
};

}  // namespace tensorwire::test
