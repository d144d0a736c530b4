#include "formats/protobuf/schemas.h"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "codec/wire/reader.h"
#include "core/text.h"
#include "formats/open_source.h"
#include "tensorwire/tensor.pb.h"

namespace tensorwire::detail::formats {
namespace {

struct Package {
  std::string_view upstream;
  std::string_view shipped;
};

constexpr Package packages[] = {
    {"tensorflow.", "tensorwire.proto."},
    {"onnx.", "tensorwire.proto.onnx."},
    {"inference.", "tensorwire.proto.inference."},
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

Schemas::Schemas() : linked_files_(shipped_pool()) { factory_.SetDelegateToGeneratedFactory(true); }

std::shared_ptr<const Schemas> Schemas::shipped() {
  return std::shared_ptr<const Schemas>(new Schemas);
}

Result<std::shared_ptr<const Schemas>> Schemas::with_set(
    const std::filesystem::path& descriptor_set) {
  const std::shared_ptr<Schemas> schemas(new Schemas);
  schemas->descriptor_set_ = descriptor_set;
  if (Status read = schemas->read_descriptor_set(); !read) {
    return in_context(descriptor_set.native(), std::move(read).error());
  }
  return {schemas};
}

Status Schemas::read_descriptor_set() {
  auto file = File::open_for_reading(descriptor_set_);
  TW_TRY(file);
  const auto source = open_source(std::move(*file), {});
  TW_TRY(source);
  const std::size_t size = (*source)->size();
  const auto content = (*source)->read_string(0, size > max_message_size ? 0 : size);
  TW_TRY(content);
  google::protobuf::FileDescriptorSet set;
  if (!set.ParseFromString(*content) || set.file().empty() ||
      !set.file(0).name().ends_with(".proto")) {
    return fail(ErrorCode::malformed, 0,
                "it is not a descriptor set; make one with `protoc --include_imports "
                "--descriptor_set_out=FILE your.proto`");
  }
  std::set<std::string> added;  // sets that were concatenated repeat their common imports
  for (const auto& schema : set.file()) {
    if (!added.insert(schema.name()).second) continue;
    if (!set_files_.Add(schema)) {
      return fail(ErrorCode::malformed, 0, printable(schema.name()),
                  " defines a name that is invalid or taken");
    }
    const std::string prefix = schema.package().empty() ? "" : schema.package() + '.';
    for (const auto& type : schema.message_type()) names_in_set_.push_back(prefix + type.name());
  }
  return {};
}

Status Schemas::check_files_so_far() const {
  if (error_.message.empty()) return {};
  return fail(ErrorCode::malformed, 0, printable(descriptor_set_ + ": " + error_.message),
              " Was the set made with --include_imports?");
}

MessageType Schemas::find(const std::string& name) const {
  MessageType type{name};
  if (!descriptor_set_.empty()) type.descriptor = set_pool_.FindMessageTypeByName(name);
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

Result<MessageType> Schemas::named(std::string name) const {
  if (name.starts_with('.')) name.erase(0, 1);
  MessageType type = find(name);
  TW_TRY(check_files_so_far());
  if (type.descriptor != nullptr) return type;

  std::set<std::string> names(names_in_set_.begin(), names_in_set_.end());
  for (const KnownType& known : known_types()) names.emplace(known.name);
  std::vector<std::string> alike;
  for (const std::string& other : names) {
    if (last_part_of(other) == last_part_of(name)) alike.push_back(printable(other));
  }
  const std::string advice = !alike.empty()    ? "; these have its last part:" + listed(alike)
                             : has_own_types() ? " in " + printable(descriptor_set_)
                                               : "; give a full name such as tensorflow.GraphDef";
  return fail(ErrorCode::not_found, 0, "there is no message ", printable(name), " for ",
              Option::type, advice);
}

Result<std::vector<MessageType>> Schemas::candidates() const {
  std::vector<MessageType> types;
  for (const KnownType& known : known_types()) types.push_back(find(std::string(known.name)));
  for (const std::string& name : names_in_set_) {
    // Upstream's other types are parts of the known ones, and by the hundred would fit any file.
    if (upstream_package_of(name) == nullptr && !name.starts_with("google.protobuf.")) {
      types.push_back(find(name));
    }
  }
  TW_TRY(check_files_so_far());
  std::erase_if(types, [](const MessageType& type) { return type.descriptor == nullptr; });
  return types;
}

std::unique_ptr<google::protobuf::Message> Schemas::new_message(const MessageType& type) const {
  return std::unique_ptr<google::protobuf::Message>(factory_.GetPrototype(type.descriptor)->New());
}

Result<std::shared_ptr<const MessageTypes>> MessageTypes::of(const WeightsOptions& options) {
  const auto schemas = options.descriptor_set.empty() ? Schemas::shipped()
                                                      : Schemas::with_set(options.descriptor_set);
  TW_TRY(schemas);
  MessageTypes types{*schemas};
  if (!options.type.empty()) {
    auto stated = types.schemas->named(options.type);
    TW_TRY(stated);
    types.stated = std::move(*stated);
  }
  return std::make_shared<const MessageTypes>(std::move(types));
}

}  // namespace tensorwire::detail::formats
