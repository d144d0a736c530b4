#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "codec/elements/sub_byte.h"
#include "codec/wire/reader.h"
#include "core/dtype_traits.h"
#include "core/tensor_access.h"
#include "formats/npy/reader.h"
#include "formats/tensor_file/direct_read.h"
#include "io/file.h"
#include "tensorwire/file.h"
#include "tensorwire/npy.h"

namespace tensorwire {
namespace detail {
namespace {

Error too_large_for_protobuf() {
  return fail(ErrorCode::limit_exceeded, 0,
              "expected a TensorProto of less than 2 GiB, which is all that protobuf can hold, "
              "found a larger file that is not .npy");
}

// A pipe's bytes so far, in blocks, so that they never have to be moved.
class StreamContents {
 public:
  explicit StreamContents(const File& file) : descriptor_(file.descriptor()) {}

  const std::vector<Bytes>& slices() const { return slices_; }
  std::size_t size() const { return size_; }

  /// Stops at the end of the stream, or once more than `enough` bytes are held.
  Status read_past(std::size_t enough) {
    while (!ended_ && size_ <= enough) TW_TRY(read_block());
    return {};
  }

 private:
  Status read_block() {
    constexpr std::size_t largest_block = std::size_t{16} << 20;
    const std::size_t capacity = std::clamp(size_, max_npy_header_size, largest_block);
    auto block = allocate_memory(capacity);
    TW_TRY(block);
    std::size_t held = 0;
    while (held < capacity && !ended_) {
      const ssize_t count = read(descriptor_, block->get() + held, capacity - held);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return system_error("read the file");
      held += static_cast<std::size_t>(count);
      ended_ = count == 0;
    }
    slices_.emplace_back(block->get(), held);
    blocks_.push_back(std::move(*block));
    size_ += held;
    return {};
  }

  int descriptor_;
  std::vector<Memory> blocks_;
  std::vector<Bytes> slices_;
  std::size_t size_ = 0;
  bool ended_ = false;
};

// A stream may never end, so no more of it is read than a valid file could hold.
Result<Tensor> load_stream(const File& file, const DecodeOptions& options) {
  StreamContents contents(file);
  TW_TRY(contents.read_past(0));
  const Bytes head = contents.slices().front();
  if (starts_as_npy(head)) {
    const auto header = parse_npy_header(head);
    TW_TRY(header);
    TW_TRY(check_npy_limits(*header, options));
    TW_TRY(contents.read_past(saturating_add(header->data_offset, header->data_size)));
    return decode_npy(contents.slices(), options);
  }
  TW_TRY(contents.read_past(max_message_size));
  if (contents.size() > max_message_size) return too_large_for_protobuf();
  return decode(contents.slices(), options);
}

Result<Tensor> load_npy(const File& file, std::size_t size, Bytes head,
                        const DecodeOptions& options) {
  const auto header = parse_npy_header(head);
  TW_TRY(header);
  std::size_t offset = header->data_offset;
  const auto read_next = [&](std::span<std::byte> out) {
    return file.read_at(std::exchange(offset, offset + out.size()), out);
  };
  return read_npy(*header, size, read_next, options);
}

Result<Memory> read_first(const File& file, std::size_t size) {
  auto memory = allocate_memory(size);
  TW_TRY(memory);
  TW_TRY(file.read_at(0, {memory->get(), size}));
  return memory;
}

Result<Tensor> load_open_file(const File& file, const DecodeOptions& options) {
  // Some regular files, such as those under /proc, have content but no size.
  const std::size_t size = file.regular_size().value_or(0);
  if (size == 0) return load_stream(file, options);

  const std::size_t head_size = std::min(size, max_npy_header_size);
  const auto head_memory = read_first(file, head_size);
  TW_TRY(head_memory);
  const Bytes head(head_memory->get(), head_size);
  if (starts_as_npy(head)) return load_npy(file, size, head, options);
  if (size == head_size) return decode(head, options);
  if (size > max_message_size) return too_large_for_protobuf();
  if (auto tensor = read_payload_directly(file, size, head, options)) return std::move(*tensor);

  const auto whole = read_first(file, size);
  TW_TRY(whole);
  return decode(Bytes(whole->get(), size), options);
}

std::optional<TensorView> view_npy(Bytes file, const DecodeOptions& options) {
  const auto header = parse_npy_header(file);
  if (!header || !check_npy_size(*header, file.size(), options)) return std::nullopt;
  const DType dtype = header->dtype;
  const Bytes values = file.subspan(header->data_offset, header->data_size);
  const bool lies_as_in_memory = dtype != DType::string && !header->big_endian &&
                                 !header->fortran_order &&
                                 is_aligned(values.data(), traits(dtype).alignment());
  if (!lies_as_in_memory || options.convert_to.value_or(dtype) != dtype) return std::nullopt;
  if (dtype == DType::boolean &&
      find_bad_element(dtype, values.data(), values.size()) != values.size()) {
    return std::nullopt;
  }
  return *TensorView::of(dtype, header->shape, values);
}

std::optional<TensorView> view_file(Bytes file, const DecodeOptions& options) {
  if (starts_as_npy(file)) return view_npy(file, options);
  auto viewed = view(file, options);
  return viewed ? std::optional(std::move(*viewed)) : std::nullopt;
}

// Whatever stops the mapping, loading either works or gives the cause.
Result<SharedTensor> map_open_file(const File& file, const DecodeOptions& options) {
  if (auto mapping = file.map(0, file.regular_size().value_or(0))) {
    if (auto viewed = view_file(mapping->bytes, options)) {
      return TensorAccess::mapped(std::move(*viewed), std::move(mapping->owner));
    }
  }
  auto tensor = load_open_file(file, options);
  TW_TRY(tensor);
  return SharedTensor(std::move(*tensor));
}

template <class T>
Result<T> read_named_file(const std::filesystem::path& path, const DecodeOptions& options,
                          Result<T> (*read_file)(const File&, const DecodeOptions&)) {
  return guarded([&]() -> Result<T> {
    const auto file = File::open_for_reading(path);
    auto result = file ? read_file(*file, options) : file.error();
    if (!result) return in_context(path.native(), std::move(result).error());
    return result;
  });
}

}  // namespace
}  // namespace detail

Result<Tensor> load(const std::filesystem::path& path, const DecodeOptions& options) {
  return detail::read_named_file(path, options, detail::load_open_file);
}

Result<SharedTensor> map_file(const std::filesystem::path& path, const DecodeOptions& options) {
  return detail::read_named_file(path, options, detail::map_open_file);
}

}  // namespace tensorwire
