#pragma once

#include "codec/wire/reader.h"
#include "io/byte_source.h"

namespace tensorwire::detail::codec {

/// A field's value as the source of a stored array. Offsets are those of the whole message.
class ReaderSource final : public ByteSource {
 public:
  explicit ReaderSource(const Reader& range) : range_(range) {}

  std::size_t size() const override { return range_.end_offset(); }

  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override {
    for (Reader in = part(offset, size); !in.piece().empty(); in.advance(in.buffered().size())) {
      TW_TRY(sink.put(in.buffered()));
    }
    return {};
  }

  Result<Mapping> map(std::size_t offset, std::size_t size) const override {
    const Bytes piece = part(offset, size).piece();
    if (piece.size() == size) return Mapping{piece, nullptr};
    return fail(ErrorCode::not_viewable, offset, "the values lie in several slices");
  }

 private:
  Reader part(std::size_t offset, std::size_t size) const {
    Reader in = range_;
    in.skip(offset - in.offset());
    return in.first(size);
  }

  Reader range_;
};

}  // namespace tensorwire::detail::codec
