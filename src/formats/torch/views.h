#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "formats/document.h"
#include "formats/tensors/expected_checksum.h"
#include "formats/torch/pickle.h"

// A PyTorch tensor is a view of a *storage*, which is a run of bytes outside the pickle.
namespace tensorwire::detail::formats {

/// What a pickle says of a storage.
struct StorageId {
  /// Nothing if the value is no such id.
  static std::optional<StorageId> of(const Pickle& pickle, const PickleValue& value);

  std::string_view key;
  std::string_view type;  // such as torch.FloatStorage
  std::size_t count;
  /// The oldest files have views of storages too, which start at this element.
  std::size_t first = 0;

  /// The dtype of its elements; uint8 for an untyped one.
  Result<DType> dtype() const;
};

/// Where a storage lies.
struct Storage {
  Content source;
  std::size_t offset;
  std::size_t size;
  bool is_big_endian = false;
  std::shared_ptr<const ExpectedChecksum> checksum{};
};

using FindStorage = std::function<Result<Storage>(std::string_view key)>;

/// The name of what a call would have called; empty for any other value.
std::string_view callee_of(const Pickle& pickle, const PickleValue& value);

/// Whether the value is a tensor or a storage of any kind, readable or not.
bool is_torch_tensor(const Pickle& pickle, const PickleValue& value);

/// The entry for such a value.
Item torch_item(const Pickle& pickle, const PickleValue& value, const FindStorage& find_storage);

}  // namespace tensorwire::detail::formats
