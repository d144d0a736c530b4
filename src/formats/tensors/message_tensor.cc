#include "formats/tensors/message_tensor.h"

#include <algorithm>

#include "codec/elements/element_sink.h"
#include "codec/unread/proto_tensor.h"
#include "formats/tensors/array_tensor.h"

namespace tensorwire::detail::formats {
namespace {

// A tensor whose values are all in the image.
class ImageTensor final : public FileTensor {
 public:
  ImageTensor(const Plan& plan, Content image)
      : proto_(plan.wire, *plan.options), image_(std::move(image)) {
    proto_.plan = plan;
  }

  DType dtype() const override { return proto_.plan.wire_dtype; }
  const Shape& shape() const override { return proto_.shape(); }
  Result<Cost> cost(DType dtype) const override { return proto_.cost(dtype); }
  std::size_t exact_fill(const Cost& cost, DType dtype) const override {
    return proto_.exact_fill(cost, dtype);
  }
  Status fill(const Reading& reading, const Placement& to, Filled& filled) const override {
    return proto_.fill(reading, to, filled);
  }

 private:
  ProtoTensor proto_;
  Content image_;
};

// A tensor's one run of varints, in chunks that stay in the cache and end where a varint does.
class VarintChunks {
 public:
  VarintChunks(const Plan& plan, const ByteSource& file)
      : file_(file),
        next_(plan.runs.first.offset()),
        end_(plan.runs.first.end_offset()),
        capacity_(std::min<std::size_t>(end_ - next_, 192 << 10)),
        buffer_(std::make_unique_for_overwrite<std::byte[]>(capacity_)) {}

  bool empty() const { return next_ == end_; }

  Result<Reader> next() {
    std::size_t size = std::min(capacity_, end_ - next_);
    TW_TRY(file_.read(next_, {buffer_.get(), size}));
    // A varint that is too long is left in one piece, for the decoder to refuse.
    const std::size_t least = size == end_ - next_ ? size : size - max_varint_size - 1;
    while (size > least && buffer_[size - 1] >= std::byte{0x80}) --size;
    return Reader({buffer_.get(), size}, std::exchange(next_, next_ + size));
  }

 private:
  const ByteSource& file_;
  std::size_t next_;
  std::size_t end_;
  std::size_t capacity_;
  std::unique_ptr<std::byte[]> buffer_;
};

// The elements that the varints stand for, as if they were stored raw. It serves one read.
class DecodedVarints final : public ByteSource {
 public:
  DecodedVarints(const Plan& plan, const ByteSource& file) : plan_(plan), file_(file) {}

  std::size_t size() const override { return plan_.count * element_size(plan_.wire_dtype); }
  bool can_seek() const override { return false; }

  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override {
    if (!chunks_ || offset < start_) {
      chunks_.emplace(plan_, file_);
      decoded_.clear();
      start_ = found_ = 0;
    }
    for (const std::size_t end = offset + size; offset < end;) {
      while (offset >= start_ + decoded_.size()) TW_TRY(decode_more());
      const Bytes piece = Bytes(decoded_).subspan(offset - start_);
      TW_TRY(sink.put(piece.first(std::min(piece.size(), end - offset))));
      offset += piece.size();
    }
    return {};
  }

 private:
  Status decode_more() const {
    const std::size_t size = element_size(plan_.wire_dtype);
    start_ += decoded_.size();
    if (chunks_->empty()) return repeat_last(size);
    const auto chunk = chunks_->next();
    TW_TRY(chunk);
    std::size_t units = 0;
    TW_TRY(count_varints(*chunk, units));
    found_ += units;
    const std::size_t count = units * plan_.coding().per_unit;
    decoded_.resize(count * size);
    const Placement to(decoded_.data());
    ElementSink sink(plan_.coding(), plan_.wire_dtype, to, count, plan_.whereabouts());
    TW_TRY(VarintDecoder(sink, varint_fit_of(plan_)).put(*chunk));
    return sink.flush();
  }

  Status repeat_last(std::size_t size) const {
    if (plan_.rules().exact_count) return wrong_count(plan_, found_);
    const std::vector<std::byte> last(decoded_.end() - static_cast<std::ptrdiff_t>(size),
                                      decoded_.end());
    decoded_.resize(size << 14);
    simd::active().fill(last.data(), size, decoded_.data(), decoded_.size() / size);
    return {};
  }

  const Plan& plan_;
  const ByteSource& file_;
  mutable std::optional<VarintChunks> chunks_;
  mutable std::vector<std::byte> decoded_;
  mutable std::size_t start_ = 0;  // the offset of the decoded bytes
  mutable std::size_t found_ = 0;
};

// A large tensor of varints, which are decoded as they are read from the file.
class VarintTensor final : public FileTensor {
 public:
  VarintTensor(Plan plan, Content file) : plan_(std::move(plan)), file_(std::move(file)) {}

  DType dtype() const override { return plan_.wire_dtype; }
  const Shape& shape() const override { return plan_.shape; }

  // Counting the varints would take a read. Each takes a byte at least, so an element that has a
  // byte of its own in the file is not counted as fill.
  Result<Cost> cost(DType dtype) const override {
    TW_TRY(Cast::check(plan_.wire_dtype, dtype));
    const std::size_t given = std::min<std::size_t>(plan_.count, plan_.runs.bytes);
    const std::size_t implied = plan_.rules().exact_count ? 0 : plan_.count - given;
    return Cost{decoded_size(dtype, plan_.count), decoded_size(dtype, implied), 0,
                plan_.runs.offset};
  }

  Status fill(const Reading& reading, const Placement& to, Filled& filled) const override {
    ElementSink sink(plan_.coding(), {reading.dtype, reading.out_of_range}, to, plan_.count,
                     plan_.whereabouts());
    VarintDecoder decoder(sink, varint_fit_of(plan_));
    for (VarintChunks chunks(plan_, *file_); !chunks.empty();) {
      const auto chunk = chunks.next();
      TW_TRY(chunk);
      TW_TRY(decoder.put(*chunk));
    }
    TW_TRY(check_varint_count(plan_, decoder.found()));
    TW_TRY(sink.flush());
    filled.repeated = sink.written() < plan_.count;
    if (filled.repeated) sink.repeat_last();
    return {};
  }

  TensorPointer part(const Selection& selection) const override {
    const ArrayTensor decoded({{dtype()}, shape()},
                              std::make_shared<DecodedVarints>(plan_, *file_));
    return decoded.part(selection);
  }

 private:
  Plan plan_;
  Content file_;
};

}  // namespace

Result<TensorPointer> message_tensor(Plan& plan, const Scan& scan,
                                     const std::shared_ptr<const MessageImage>& image,
                                     const OpenDataFile& open_data_file) {
  Content source = image;
  Whereabouts where = plan.whereabouts();
  if (plan.external && plan.wire_dtype != DType::string) {
    auto data = open_external_data(plan, open_data_file);
    TW_TRY(data);
    source = std::move(data->file);
    where.first_value = data->offset;
    plan.is_external_open = true;
  }
  TW_TRY(check(plan, scan, std::nullopt));
  if (plan.is_stored_array()) {
    return {std::make_shared<ArrayTensor>(StoredArray{plan.coding(), plan.shape, nullptr, where},
                                          std::move(source))};
  }
  if (MessageImage::values_of(plan).is_large())
    return {std::make_shared<VarintTensor>(plan, image)};
  return {std::make_shared<ImageTensor>(plan, image)};
}

}  // namespace tensorwire::detail::formats
