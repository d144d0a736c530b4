#include "formats/npy/writer.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "codec/elements/write_elements.h"
#include "codec/wire/wire_output.h"
#include "core/memory.h"
#include "formats/npy/header.h"
#include "tensorwire/npy.h"

namespace tensorwire {
namespace detail::formats {
namespace {

Result<std::size_t> padded_string_size(const TensorView& tensor) {
  const Strings strings = *tensor.strings();
  std::size_t longest = 1;
  for (std::size_t i = 0; i < strings.size(); ++i) {
    if (strings[i].ends_with('\0')) {
      return fail(ErrorCode::lossy, 0, "string ", i,
                  " ends in a NUL byte, which NumPy would take for padding and drop");
    }
    longest = std::max(longest, strings[i].size());
  }
  // One long string among many short ones would make megabytes into terabytes.
  constexpr std::size_t tolerated_growth = 64;
  const std::size_t padded = saturating_multiply(strings.size(), longest);
  const std::size_t held = tensor.bytes().size() + strings.size() * sizeof(std::size_t);
  if (padded > Limits().max_fill_bytes && padded / tolerated_growth > held) {
    return fail(ErrorCode::limit_exceeded, 0, "NumPy pads each of these ", strings.size(),
                " strings to the longest, which makes ", tensor.bytes().size(), " bytes into ",
                padded, "; write a TensorProto instead");
  }
  return longest;
}

}  // namespace

Result<NpyWriter> NpyWriter::prepare(const TensorView& tensor, std::optional<Target> convert_to) {
  const Target target = convert_to.value_or(tensor.dtype());
  const DType dtype = target.dtype;
  TW_TRY(check_writable(tensor, target));
  const auto item_size =
      dtype == DType::string ? padded_string_size(tensor) : Result(element_size(dtype));
  TW_TRY(item_size);
  auto header = format_npy_header(dtype, tensor.shape(), *item_size);
  TW_TRY(header);

  NpyWriter writer(tensor, target);
  writer.item_size_ = *item_size;
  writer.header_ = std::move(*header);
  return writer;
}

Status NpyWriter::write(const Sink& sink) const {
  TW_TRY(sink(bytes_of(header_)));
  if (tensor_.dtype() == DType::string) return write_strings(sink);
  return write_elements(tensor_, {target_.dtype}, sink, target_.out_of_range);
}

Status NpyWriter::write_strings(const Sink& sink) const {
  constexpr std::size_t block_size = std::size_t{64} << 10;
  std::string block;
  for (const std::string_view text : *tensor_.strings()) {
    block.append(text).append(item_size_ - text.size(), '\0');
    if (block.size() >= block_size) {
      TW_TRY(sink(bytes_of(block)));
      block.clear();
    }
  }
  return sink(bytes_of(block));
}

}  // namespace detail::formats

using namespace detail::formats;

Result<std::string> encode_npy(TensorView tensor, const EncodeOptions& options) {
  return guarded([&]() -> Result<std::string> {
    const auto writer = NpyWriter::prepare(tensor, target_of(options));
    TW_TRY(writer);
    StringOutput file(writer->size());
    TW_TRY(writer->write([&](Bytes bytes) {
      file.append(bytes, nullptr);
      return Status();
    }));
    return std::move(file).finish();
  });
}

}  // namespace tensorwire
