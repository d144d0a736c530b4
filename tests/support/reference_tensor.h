#pragma once

#include <google/protobuf/message.h>

#include <optional>
#include <string>

#include "tensorwire/tensorwire.h"

// The formats' rules, written the slow and plain way over messages that protobuf has parsed. They
// share no table with the codec, so they can judge it.
namespace tensorwire::test {

struct Reference {
  enum class Verdict { plain, refused, opaque, too_large_to_try };

  Verdict verdict = Verdict::refused;
  std::string identity{};  // of a plain tensor, read leniently
  bool drops_values = false;
};

/// The dialect, if this is one of the shipped tensor messages.
std::optional<Dialect> tensor_dialect(const google::protobuf::Descriptor& type);

bool holds_values(const google::protobuf::FieldDescriptor& field);

Reference read_reference(const google::protobuf::Message& tensor);

/// Fills an empty message as TensorFlow's or ONNX's own writers do.
void write_reference(const TensorView& tensor, Encoding encoding, google::protobuf::Message& proto);

/// How decoding `wire` differs from protobuf's parse into `proto` plus the rules; empty if it
/// does not.
std::string decoding_difference(const std::string& wire, google::protobuf::Message& proto);

}  // namespace tensorwire::test
