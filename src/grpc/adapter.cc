#include "tensorwire/grpc/adapter.h"

#include "core/status.h"
#include "grpc/transport/responder.h"

namespace tensorwire {

using namespace detail::rpc;

Result<void> from_byte_buffer(const grpc::ByteBuffer& buffer, google::protobuf::Message& rest,
                              TensorSet& reused, const DecodeOptions& options) {
  return guarded([&]() -> Result<void> {
    ReceivedSlices received;
    if (auto opened = received.open(buffer); !opened) {
      rest.Clear();
      reused.clear();
      return opened;
    }
    Status parsed = parse_into(received.bytes(), rest, reused, options);
    // Errors about external data may name the server's own files.
    if (parsed || !options.external_data_dir.empty()) return parsed;
    return of_request(std::move(parsed).error());
  });
}

Result<grpc::ByteBuffer> to_byte_buffer(const google::protobuf::Message& rest,
                                        const TensorSet& tensors, const EncodeOptions& options) {
  return guarded([&]() -> Result<grpc::ByteBuffer> {
    auto parts = serialize_parts(rest, tensors, options);
    TW_TRY(parts);
    return share_parts(*parts, parts->owner());
  });
}

grpc::Status to_status(const Error& error) {
  return error.whose == Whose::request ? refusal(error) : own_fault(error.message, nullptr);
}

}  // namespace tensorwire
