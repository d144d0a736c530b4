#include <algorithm>

#include "codec/elements/allowance.h"
#include "codec/elements/claim.h"
#include "codec/packed/varint_decoder.h"
#include "codec/packed/varint_run.h"
#include "message/field/field_walk.h"
#include "message/path.h"
#include "tensorwire/field.h"

// Unlike a tensor, a field does not say how many values it has. So they are counted, and then
// decoded; but counting varints adds a fifth to the time, and is left out where room can be
// guessed.
namespace tensorwire {
namespace detail::message {
namespace {

class ValueCounter final : public RowVisitor {
 public:
  explicit ValueCounter(const FieldPath& path)
      : width_(path.leaf().wire_type == WireType::varint ? 0 : traits(path.dtype).size) {}

  Status add(const Reader& run) override {
    if (width_ == 0) return count_varints(run, count_);
    count_ += run.size() / width_;
    last_run = run.buffered();
    return {};
  }
  std::size_t end_row() override { return std::exchange(count_, 0); }

  Bytes last_run;  // of fixed-width values, or its start if a slice's end cuts it

 private:
  std::size_t width_;
  std::size_t count_ = 0;
};

class SinkFiller final : public RowVisitor {
 public:
  SinkFiller(const FieldPath& path, ElementSink& sink)
      : sink_(sink), varints_(sink), is_fixed_(path.leaf().wire_type != WireType::varint) {}

  Status add(const Reader& run) override {
    if (!is_fixed_) return varints_.put(run);
    for (Reader rest = run; !rest.empty(); rest.advance(rest.buffered().size())) {
      TW_TRY(sink_.put(rest.piece()));
    }
    return {};
  }
  std::size_t end_row() override { return 0; }  // the rows have been compared already

 private:
  ElementSink& sink_;
  VarintDecoder varints_;
  bool is_fixed_;
};

// Counts a sample of each run, and takes the rest to be like it.
class CountGuesser final : public RowVisitor {
 public:
  Status add(const Reader& run) override {
    constexpr std::size_t sample_size = 1024;
    const Bytes sample =
        Reader(run).piece().first(std::min(sample_size, Reader(run).piece().size()));
    const std::size_t found = simd::active().count_varints(sample.data(), sample.size()).values;
    const bool is_all = sample.size() == run.size();
    count_ +=
        is_all ? found : std::min(run.size(), (found + found / 8 + 2) * run.size() / sample.size());
    return {};
  }
  std::size_t end_row() override { return 0; }

  std::size_t count() const { return count_; }

 private:
  std::size_t count_ = 0;
};

// Decodes varints straight into memory, for as long as there is room.
class DirectFiller final : public RowVisitor {
 public:
  DirectFiller(DType dtype, std::span<std::byte> out, bool keeps_the_rest)
      : dtype_(dtype),
        out_(out),
        decode_(keeps_the_rest ? decode_varint_run_exactly : decode_varint_run) {}

  Status add(const Reader& run) override {
    Reader rest = run;
    const std::size_t size = traits(dtype_).size;
    const auto count = decode_(rest, dtype_, out_.data(), out_.size() / size);
    TW_TRY(count);
    if (!rest.empty()) return Error{ErrorCode::buffer_too_small, 0, {}};
    out_ = out_.subspan(*count * size);
    in_row_ += *count;
    return {};
  }
  std::size_t end_row() override { return std::exchange(in_row_, 0); }

 private:
  DType dtype_;
  std::span<std::byte> out_;
  decltype(&decode_varint_run) decode_;
  std::size_t in_row_ = 0;
};

class FieldDecoder {
 public:
  FieldDecoder(const Input& wire, const FieldPath& path, const Destination& destination,
               const DecodeOptions& options)
      : input_(wire.slices()),
        path_(path),
        destination_(destination),
        limits_(options.limits),
        out_of_range_(options.out_of_range),
        dtype_(options.convert_to.value_or(path.dtype)) {}

  Result<Shape> run(std::string_view text) {
    TW_TRY(message_.open(input_));
    if (auto shape = decode_uncounted()) return std::move(*shape);

    ValueCounter counter(path_);
    auto shape = walk(counter);
    TW_TRY(shape);
    Claim claim(destination_, dtype_, *shape);
    if (Status taken = take(claim, *shape); !taken) return at_path(text, std::move(taken).error());
    // One packed run of floats needs only a copy. A scalar's run may be its default, which is gone.
    const Bytes last = counter.last_run;
    if (dtype_ == path_.dtype && path_.leaf().field->is_repeated() && !last.empty() &&
        last.size() == decoded_size(dtype_, shape->element_count()) &&
        claim.placement().is_contiguous()) {
      simd::payload_copier(last.size())(last.data(), last.size(), claim.placement().data);
      claim.finish();
      return shape;
    }
    const Coding coding{
        .dtype = path_.dtype, .bools = BoolRule::clean, .zigzag = path_.is_zigzag()};
    ElementSink sink(coding, {dtype_, out_of_range_}, claim.placement(), shape->element_count());
    SinkFiller filler(path_, sink);
    TW_TRY(walk(filler));
    if (Status flushed = sink.flush(); !flushed) return at_path(text, std::move(flushed).error());
    claim.finish();
    return shape;
  }

 private:
  Result<Shape> walk(RowVisitor& visitor) const {
    return walk_field(message_, path_, depth_allowed(limits_), visitor);
  }

  Status take(Claim& claim, const Shape& shape) const {
    if (dtype_ != path_.dtype) TW_TRY(Cast::check(path_.dtype, dtype_));
    TW_TRY(claim.check());
    const std::size_t size = decoded_size(dtype_, shape.element_count());
    TW_TRY(Allowance(limits_).take_decoded({dtype_, shape}, size));
    return claim.take(size, input_);
  }

  // Gives nothing unless all goes well; counting first then finds the room or the error.
  std::optional<Shape> decode_uncounted() const {
    constexpr std::size_t worth_it = 4096;
    if (path_.leaf().wire_type != WireType::varint || path_.is_zigzag() || dtype_ != path_.dtype ||
        message_.size() < worth_it) {
      return std::nullopt;
    }
    const bool is_tensor = destination_.kind == Destination::Kind::tensor;
    if (!is_tensor &&
        (destination_.kind == Destination::Kind::array || destination_.dtype != dtype_)) {
      return std::nullopt;
    }
    const std::span<std::byte> room = is_tensor ? room_in_tensor() : destination_.memory;
    if (room.empty() || overlaps(input_, room)) return std::nullopt;
    DirectFiller filler(dtype_, room.first(std::min(room.size(), limits_.max_decoded_bytes)),
                        !is_tensor);
    auto shape = walk(filler);
    if (!shape) return std::nullopt;
    if (is_tensor) {
      TensorAccess::point(TensorAccess::view(tensor()), dtype_, *shape,
                          room.first(decoded_size(dtype_, shape->element_count())));
    }
    return std::move(*shape);
  }

  Tensor& tensor() const { return *static_cast<Tensor*>(destination_.object); }

  std::span<std::byte> room_in_tensor() const {
    Memory& memory = TensorAccess::memory(tensor());
    if (!memory) {
      CountGuesser guesser;
      if (!walk(guesser)) return {};
      const std::size_t size = decoded_size(dtype_, guesser.count());
      if (size > limits_.max_decoded_bytes) return {};
      if (auto fresh = allocate_memory(size)) memory = std::move(*fresh);
    }
    return {memory.get(), capacity_of(memory)};
  }

  std::span<const Bytes> input_;
  const FieldPath& path_;
  const Destination& destination_;
  const Limits& limits_;
  OutOfRange out_of_range_;
  DType dtype_;
  Reader message_{};
};

}  // namespace

}  // namespace detail::message

using namespace detail::message;

Result<Shape> detail::decode_field_to(const Input& wire, const Descriptor& type,
                                      std::string_view path, const Destination& destination,
                                      const DecodeOptions& options) {
  return emptied_on_failure(destination, guarded([&]() -> Result<Shape> {
                              const auto resolved = FieldPath::resolve(type, path);
                              TW_TRY(resolved);
                              return FieldDecoder(wire, *resolved, destination, options).run(path);
                            }));
}

Result<Tensor> decode_field(Input wire, const google::protobuf::Descriptor& type,
                            std::string_view path, const DecodeOptions& options) {
  Tensor tensor;
  TW_TRY(detail::decode_field_to(wire, type, path, detail::destination_of(tensor), options));
  return tensor;
}

}  // namespace tensorwire
