#include "message/generic.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "codec/tensor_proto/encode/tensor_writer.h"
#include "core/text.h"
#include "message/diagnose.h"

namespace tensorwire::detail::message {
namespace {

namespace streams = google::protobuf::io;

class SliceStream final : public streams::ZeroCopyInputStream {
 public:
  explicit SliceStream(const Reader& wire) : rest_(wire), size_(wire.size()) {}

  bool Next(const void** data, int* size) override {
    rest_.advance(lent_);
    const Bytes piece = rest_.piece();
    lent_ = piece.size();
    *data = piece.data();
    *size = static_cast<int>(lent_);
    return lent_ != 0;
  }

  void BackUp(int count) override { lent_ -= static_cast<std::size_t>(count); }

  bool Skip(int count) override {
    const std::size_t wanted = std::exchange(lent_, 0) + static_cast<std::size_t>(count);
    const bool enough = wanted <= rest_.size();
    rest_.skip(enough ? wanted : rest_.size());
    return enough;
  }

  std::int64_t ByteCount() const override {
    return static_cast<std::int64_t>(size_ - rest_.size() + lent_);
  }

 private:
  Reader rest_;
  std::size_t size_;
  std::size_t lent_ = 0;  // bytes at the front of rest_ that protobuf has been given
};

bool protobuf_accepts(const Reader& wire, Message& message, int depth) {
  const Bytes bytes = wire.buffered();
  if (bytes.size() == wire.size() &&
      depth == streams::CodedInputStream::GetDefaultRecursionLimit()) {
    return message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()));
  }
  SliceStream slices(wire);
  streams::CodedInputStream stream(&slices);
  stream.SetRecursionLimit(depth);
  return message.ParsePartialFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

Status check_required_fields(const Message& message) {
  if (message.IsInitialized()) return {};
  return fail(ErrorCode::malformed, 0, "expected the required fields of ",
              printable(message.GetDescriptor()->full_name()), ", found none for ",
              printable(message.InitializationErrorString()));
}

}  // namespace

Status parse_generic(const Reader& wire, const Reader& original, Message& message, int depth) {
  if (protobuf_accepts(wire, message, depth)) return check_required_fields(message);
  const Descriptor& type = *message.GetDescriptor();
  TW_TRY(diagnose(original, type, depth));
  return fail(ErrorCode::malformed, 0, "protobuf cannot parse the input as ",
              printable(type.full_name()));
}

Result<std::string> serialize_generic(const Message& message) {
  TW_TRY(check_required_fields(message));
  return serialize_partial(message);
}

Result<std::string> serialize_partial(const Message& message) {
  const std::size_t size = message.ByteSizeLong();
  TW_TRY(check_message_size(size));
  std::string wire(size, '\0');
  {
    streams::ArrayOutputStream array(wire.data(), static_cast<int>(size));
    streams::CodedOutputStream stream(&array);
    stream.SetSerializationDeterministic(true);
    message.SerializeWithCachedSizes(&stream);
  }
  return wire;
}

}  // namespace tensorwire::detail::message
