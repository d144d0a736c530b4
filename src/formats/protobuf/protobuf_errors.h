#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/tokenizer.h>

#include <string>
#include <utility>

// Protobuf 22 renamed the method through which it reports errors, and changed its parameters.
#if GOOGLE_PROTOBUF_VERSION >= 4022000
#define TW_ON_ERROR RecordError
#define TW_ERROR_TEXT absl::string_view
#else
#define TW_ON_ERROR AddError
#define TW_ERROR_TEXT const std::string&
#endif

namespace tensorwire::detail::formats {

/// The first error in a descriptor set.
struct SchemaError final : google::protobuf::DescriptorPool::ErrorCollector {
  void TW_ON_ERROR(TW_ERROR_TEXT file, TW_ERROR_TEXT /*element*/,
                   const google::protobuf::Message* /*proto*/, ErrorLocation /*location*/,
                   TW_ERROR_TEXT text) override {
    if (message.empty()) message.append(file).append(": ").append(text);
  }

  std::string message;
};

/// The first error in a message in text format.
struct TextError final : google::protobuf::io::ErrorCollector {
  void TW_ON_ERROR(int line, int column, TW_ERROR_TEXT text) override {
    if (!message.empty()) return;
    message = text;
    place = {line + 1, column + 1};
  }

  std::string message;
  std::pair<int, int> place{};  // line and column, from 1; line 0 if it is not known
};

}  // namespace tensorwire::detail::formats

#undef TW_ON_ERROR
#undef TW_ERROR_TEXT
