#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "codec/wire/map_entry.h"
#include "core/status.h"
#include "message/find/found.h"
#include "tensorwire/named_tensors.h"

// The transport carries any Protocol that has:
//
//     using Request, Response;       with NamedTensors `inputs` and `outputs`
//     using Reader;                  an Incoming with read(slices, Request& or Response&)
//     method                         the path of the call
//     write(request, options, Outgoing&)
//     complete(request, response)    gives a response what it lacks of the request's names
//     keep_wanted(request, response)
//     write_reply(request, response, options, Outgoing&)
namespace tensorwire::detail::rpc {

/// The tensors of a received message: checked, within the limits, and not yet decoded. It borrows
/// the message's slices and the options.
class Incoming {
 public:
  Incoming(const Incoming&) = delete;
  Incoming& operator=(const Incoming&) = delete;

  virtual std::size_t count() const = 0;

  /// Of one block that holds them all.
  std::size_t block_size() const;

  /// Decodes them all into a block of that size, which `named` and its tensors then share.
  Status decode(std::shared_ptr<Memory> block, NamedTensors& named) const;

  /// Likewise into the block that `named` had, if that is large enough and nothing shares it.
  Status decode_reusing(NamedTensors& named) const;

  /// `owner` must keep this object, and what it borrows, alive.
  std::vector<TensorRef> refs(const std::shared_ptr<const void>& owner) const;

  /// From now on, a fault in one of these tensors is the client's to know.
  void mark_as_request() { found_.whose = Whose::request; }

  virtual const std::string& name(std::size_t i) const = 0;

 protected:
  explicit Incoming(const DecodeOptions& options) { found_.options = &options; }
  ~Incoming() = default;

  const DecodeOptions& options() const { return *found_.options; }

  /// For each tensor, whether a later one has its name.
  static std::vector<bool> replaced_among(std::size_t count,
                                          const std::function<std::string_view(std::size_t)>& name);

  virtual std::string path(std::size_t i) const = 0;
  virtual TensorInfo info(std::size_t i) const = 0;
  virtual std::size_t memory_size(std::size_t i) const = 0;
  /// Its error names the tensor.
  virtual Status fill(std::size_t i, std::byte* out, TensorView& view) const = 0;

  FoundTensors found_;
};

/// Reads an entry of a map from names to messages. `merge(piece)` takes a Reader.
template <class Merge>
Status read_named_entry(const Field& entry, int depth_left, std::string& name, Merge merge) {
  return read_map_entry(
      entry.value, WireType::bytes, depth_left,
      [&](const Field& key) { return read_utf8(key, name); }, merge);
}

/// Two bytes on the wire take dozens in memory, so every list of a message is bounded.
inline Status check_room(std::size_t taken, const Limits& limits, const Field& field) {
  return taken < limits.max_tensors ? Status() : too_many_tensors(field.offset);
}

inline Error of_request(Error error) {
  error.whose = Whose::request;
  return error;
}

/// `status`, with "context: " before the message of any error.
inline Status within(std::string_view context, Status status) {
  if (status) return {};
  return in_context(context, std::move(status).error());
}

}  // namespace tensorwire::detail::rpc
