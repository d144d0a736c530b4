#include "codec/requests/received.h"

#include <cassert>
#include <set>

#include "codec/elements/cast.h"
#include "codec/unread/read_together.h"
#include "core/named_access.h"
#include "core/text.h"

namespace tensorwire {
namespace detail::codec {
namespace {

class ReceivedList final : public TensorList {
 public:
  ReceivedList(const Received& received, NamedTensors* named)
      : received_(received), named_(named) {}

  std::size_t size() const override { return received_.size(); }
  Item item(std::size_t i) const override { return {received_.tensor(i), received_.dtype(i)}; }
  Error about(std::size_t i, Error error) const override {
    return received_.about(i, std::move(error));
  }
  void take(std::size_t i, SharedTensor tensor, const Filled& /*filled*/) override {
    TensorAccess::whose(TensorAccess::view(tensor)) = received_.source.whose;
    named_->set(received_.name(i), std::move(tensor));
  }

 private:
  const Received& received_;
  NamedTensors* named_;
};

}  // namespace

const UnreadTensor& Received::tensor(std::size_t i) const {
  assert(i < size() && (protos.empty() || infer.empty()));
  if (infer.empty()) return protos[i];
  return infer[i];
}

DType Received::wire_dtype(std::size_t i) const {
  return infer.empty() ? protos[i].plan.wire_dtype : infer[i].dtype;
}

DType Received::dtype(std::size_t i) const {
  return conversion_in_message(wire_dtype(i), options().convert_to).value_or(wire_dtype(i));
}

std::string Received::path(std::size_t i) const {
  return infer.empty() ? entry_path(map_name, keys[i]) : infer_tensor_path(*infer_fields, i);
}

TensorInfo Received::info(std::size_t i) const {
  if (!infer.empty()) return infer[i].info(options().convert_to);
  return info_of(protos[i].plan, Scan(), dtype(i));
}

Error Received::about(std::size_t i, Error error) const {
  error.whose = source.whose;
  if (!infer.empty()) return about_infer_tensor(*infer_fields, i, name(i), std::move(error));
  error.tensor = name(i);
  return in_context(path(i), std::move(error));
}

Status Received::charge() {
  Allowance allowance(options().limits);
  const auto needed = charge_together(ReceivedList(*this, nullptr), allowance);
  TW_TRY(needed);
  block_size = *needed;
  return {};
}

Status Received::read(NamedTensors& named) const {
  assert(named.empty());
  NamedAccess::whose(named) = source.whose;
  if (size() == 0) return {};
  ReceivedList list(*this, &named);
  return read_together(list, block_size, NamedAccess::slab(named),
                       {.out_of_range = options().out_of_range});
}

std::string entry_path(std::string_view map, std::string_view key) {
  std::string path(map);
  path += '[';
  append_quoted(path, key);
  return path += ']';
}

std::vector<bool> replaced_among(std::span<const std::string_view> names) {
  std::vector<bool> replaced(names.size());
  std::set<std::string_view> later;
  for (std::size_t i = names.size(); names.size() > 1 && i-- != 0;) {
    replaced[i] = !later.insert(names[i]).second;
  }
  return replaced;
}

}  // namespace detail::codec

template <class M>
Result<void> detail::read_serving(const Input& wire, M& message, const DecodeOptions& options) {
  using namespace detail::codec;
  Status read = guarded([&]() -> Status {
    // The input may lie in the message that it replaces, so that one lives until the end.
    M next;
    auto& block = NamedAccess::slab(tensors_of(message));
    if (block && !overlaps(wire.slices(), Bytes(block->get(), capacity_of(*block)))) {
      std::erase_if(NamedAccess::tensors(tensors_of(message)),
                    [&](const auto& entry) { return entry.second.owner() == block; });
      NamedAccess::slab(tensors_of(next)) = std::move(block);
    }
    Received received(options, Whose::own);
    received.source.slices = wire.slices();
    TW_TRY(read_message(received, next));
    TW_TRY(received.charge());
    TW_TRY(received.read(tensors_of(next)));
    message = std::move(next);
    return {};
  });
  if (!read) clear_message(message);
  return read;
}

template Result<void> detail::read_serving(const Input&, PredictRequest&, const DecodeOptions&);
template Result<void> detail::read_serving(const Input&, PredictResponse&, const DecodeOptions&);
template Result<void> detail::read_serving(const Input&, InferRequest&, const DecodeOptions&);
template Result<void> detail::read_serving(const Input&, InferResponse&, const DecodeOptions&);

}  // namespace tensorwire
