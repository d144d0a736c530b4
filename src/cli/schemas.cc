#include "schemas.h"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "escape.h"
#include "failure.h"
#include "input_file.h"
#include "tensorwire/tensor.pb.h"

namespace tensorwire::cli {
namespace {

struct Package {
  std::string_view upstream;
  std::string_view shipped;
};

constexpr Package packages[] = {
    {"tensorflow.", "tensorwire.proto."},
    {"onnx.", "tensorwire.proto.onnx."},
    {"hydrosphere.tensorflow.", "tensorwire.proto.hydrosphere."},
};

const Package* upstream_package_of(std::string_view name) {
  const auto* found = std::ranges::find_if(
      packages, [&](const Package& package) { return name.starts_with(package.upstream); });
  return found == std::end(packages) ? nullptr : found;
}

// Naming one generated class is what links them all.
const google::protobuf::DescriptorPool& shipped_pool() {
  return *proto::TensorProto::descriptor()->file()->pool();
}

std::string_view last_part_of(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

Schemas::Schemas(std::string descriptor_set)
    : descriptor_set_(std::move(descriptor_set)), linked_files_(shipped_pool()) {
  factory_.SetDelegateToGeneratedFactory(true);
  try {
    if (!descriptor_set_.empty()) read_descriptor_set();
  } catch (const Exception& exception) {
    throw Failure(printable(descriptor_set_) + ": " + exception.what());
  }
}

void Schemas::read_descriptor_set() {
  const InputFile file(descriptor_set_);
  const std::string_view content = file.content();
  google::protobuf::FileDescriptorSet set;
  if (content.size() > largest_message ||
      !set.ParseFromArray(content.data(), static_cast<int>(content.size())) || set.file().empty() ||
      !set.file(0).name().ends_with(".proto")) {
    refuse_input(
        "it is not a descriptor set; make one with `protoc --include_imports "
        "--descriptor_set_out=FILE your.proto`");
  }
  std::set<std::string> added;  // sets that were concatenated repeat their common imports
  for (const auto& schema : set.file()) {
    if (!added.insert(schema.name()).second) continue;
    if (!set_files_.Add(schema)) {
      refuse_input(printable(schema.name()) + " defines a name that is invalid or taken");
    }
    const std::string prefix = schema.package().empty() ? "" : schema.package() + '.';
    for (const auto& type : schema.message_type()) names_in_set_.push_back(prefix + type.name());
  }
}

MessageType Schemas::find(const std::string& name) const {
  MessageType type{name};
  if (!descriptor_set_.empty()) type.descriptor = set_pool_.FindMessageTypeByName(name);
  if (!error_.message.empty()) {
    throw Failure(printable(descriptor_set_ + ": " + error_.message) +
                  " Was the set made with --include_imports?");
  }
  if (type.descriptor == nullptr) {
    const Package* const package = upstream_package_of(name);
    type.descriptor = shipped_pool().FindMessageTypeByName(
        package != nullptr ? std::string(package->shipped).append(name, package->upstream.size())
                           : name);
  }
  const auto known = std::ranges::find(known_types(), name, &KnownType::name);
  if (known != known_types().end()) type.known = &*known;
  return type;
}

MessageType Schemas::named(std::string name) const {
  if (name.starts_with('.')) name.erase(0, 1);
  if (MessageType type = find(name); type.descriptor != nullptr) return type;

  std::set<std::string> names(names_in_set_.begin(), names_in_set_.end());
  for (const KnownType& known : known_types()) names.emplace(known.name);
  std::string alike;
  for (const std::string& other : names) {
    if (last_part_of(other) == last_part_of(name)) alike.append("\n  ").append(printable(other));
  }
  const std::string advice =
      !alike.empty() ? "; these have its last part:" + alike
      : descriptor_set_.empty()
          ? "; give a full name such as tensorflow.GraphDef, or your own schema by --descriptor-set"
          : " in " + printable(descriptor_set_);
  throw Failure("--type: there is no message " + printable(name) + advice, bad_usage_status);
}

std::vector<MessageType> Schemas::candidates() const {
  std::vector<MessageType> types;
  for (const KnownType& known : known_types()) types.push_back(find(std::string(known.name)));
  for (const std::string& name : names_in_set_) {
    // Upstream's other types are parts of the known ones, and by the hundred would fit any file.
    if (upstream_package_of(name) == nullptr && !name.starts_with("google.protobuf.")) {
      types.push_back(find(name));
    }
  }
  std::erase_if(types, [](const MessageType& type) { return type.descriptor == nullptr; });
  return types;
}

std::unique_ptr<google::protobuf::Message> Schemas::new_message(const MessageType& type) const {
  return std::unique_ptr<google::protobuf::Message>(factory_.GetPrototype(type.descriptor)->New());
}

}  // namespace tensorwire::cli
