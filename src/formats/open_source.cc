#include "formats/open_source.h"

#include <unistd.h>

#include <algorithm>

#include "codec/elements/cast.h"
#include "codec/wire/reader.h"
#include "formats/npy/reader.h"
#include "formats/table.h"

namespace tensorwire::detail::formats {

std::optional<std::size_t> seekable_size(const File& file) {
  // Files under /proc have content but no size, and part of standard input may have been read.
  const std::size_t size = file.regular_size().value_or(0);
  if (size == 0 || lseek(file.descriptor(), 0, SEEK_CUR) != 0) return std::nullopt;
  return size;
}

Result<std::shared_ptr<const ByteSource>> read_stream(StreamContents& stream,
                                                      const DecodeOptions& options) {
  static_assert(StreamContents::head_size >= max_npy_header_size);
  const Bytes head = stream.slices().front();
  std::size_t enough = max_message_size;
  if (starts_as_npy(head)) {
    const auto header = parse_npy_header(head);
    TW_TRY(header);
    const DType asked = options.convert_to.value_or(header->dtype);
    const DType dtype = Cast::exists(header->dtype, asked) ? asked : header->dtype;
    const TensorPointer array = npy_tensor(*header, nullptr);
    Allowance allowance(options.limits);
    TW_TRY(charge(*array, dtype, *array->cost(dtype), allowance));
    enough = saturating_add(header->data_offset + max_npy_trailer_size, header->data_size);
  } else if (signature_of(
                 {std::string(as_chars(head.first(std::min(head.size(), signature_head_size)))),
                  ""}) != nullptr) {
    enough = std::max(enough, options.limits.max_decoded_bytes);
  }
  TW_TRY(stream.read_past(enough));
  return stream.source();
}

Result<std::shared_ptr<const ByteSource>> open_source(File file, const DecodeOptions& options) {
  if (const auto size = seekable_size(file)) {
    return {std::make_shared<const FileSource>(std::move(file), *size)};
  }
  StreamContents stream(file);
  TW_TRY(stream.read_past(0));
  return read_stream(stream, options);
}

Result<FileEnds> FileEnds::of(const ByteSource& file) {
  const std::size_t tail_size = std::min(file.size(), signature_tail_size);
  auto first = file.read_string(0, std::min(file.size(), signature_head_size));
  TW_TRY(first);
  auto last = file.read_string(file.size() - tail_size, tail_size);
  TW_TRY(last);
  return FileEnds{std::move(*first), std::move(*last)};
}

}  // namespace tensorwire::detail::formats
