#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/status.h"
#include "formats/protobuf/known_types.h"
#include "formats/protobuf/protobuf_errors.h"
#include "tensorwire/weights.h"

namespace tensorwire::detail::formats {

struct MessageType {
  std::string name;  // as users know it
  const google::protobuf::Descriptor* descriptor = nullptr;
  const KnownType* known = nullptr;  // null for any other type
};

/// The shipped schemas under their upstream names, and before them, those of a descriptor set.
class Schemas {
 public:
  /// Threads may share these.
  static std::shared_ptr<const Schemas> shipped();

  /// Errors name the file.
  static Result<std::shared_ptr<const Schemas>> with_set(
      const std::filesystem::path& descriptor_set);

  bool has_own_types() const { return !descriptor_set_.empty(); }

  /// Its descriptor is null if there is no such type.
  MessageType find(const std::string& name) const;

  /// `not_found`, with suggestions, if there is no such type.
  Result<MessageType> named(std::string name) const;

  /// What a file of no stated type may be: the known types, and the descriptor set's own.
  Result<std::vector<MessageType>> candidates() const;

  std::unique_ptr<google::protobuf::Message> new_message(const MessageType& type) const;

 private:
  Schemas();

  Status read_descriptor_set();

  /// A set's files are built, and so found faulty, only when a type in them is looked for.
  Status check_files_so_far() const;

  std::string descriptor_set_;
  std::vector<std::string> names_in_set_;  // of top-level messages
  google::protobuf::SimpleDescriptorDatabase set_files_;
  // For google/protobuf/*.proto, which a set made without --include_imports lacks.
  google::protobuf::DescriptorPoolDatabase linked_files_;
  google::protobuf::MergedDescriptorDatabase all_files_{&set_files_, &linked_files_};
  SchemaError error_;
  google::protobuf::DescriptorPool set_pool_{&all_files_, &error_};
  mutable google::protobuf::DynamicMessageFactory factory_;
};

/// The types that a file's messages may have.
struct MessageTypes {
  /// By the options' `type` and `descriptor_set`.
  static Result<std::shared_ptr<const MessageTypes>> of(const WeightsOptions& options);

  /// The stated type alone, or else every candidate.
  Result<std::vector<MessageType>> candidates() const {
    return stated ? std::vector{*stated} : schemas->candidates();
  }

  std::shared_ptr<const Schemas> schemas;
  std::optional<MessageType> stated{};
};

}  // namespace tensorwire::detail::formats
