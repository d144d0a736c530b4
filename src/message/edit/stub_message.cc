#include "message/edit/stub_message.h"

#include <algorithm>
#include <cassert>
#include <queue>
#include <vector>

#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "message/edit/stub.h"

namespace tensorwire::detail::message {
namespace {

// The pieces of all the tensors in wire order, in memory for one of each.
class PieceQueue {
 public:
  struct Cursor {
    std::uint32_t number;  // of the tensor
    Pieces::Iterator piece;

    bool operator<(const Cursor& other) const {
      return (*piece).offset() > (*other.piece).offset();
    }
  };

  explicit PieceQueue(std::span<const ProtoTensor> tensors) : tensors_(tensors) {
    // Nearly always each tensor starts after the one before, and need not wait in the heap.
    if (!std::ranges::is_sorted(tensors, {}, [](auto& one) { return one.plan.wire.offset(); })) {
      while (unstarted_ < tensors.size()) waiting_.push(start_next());
    }
    choose_next();
  }

  /// Nothing once all have been taken.
  const std::optional<Cursor>& next() const { return next_; }

  /// Returns whether that piece was its tensor's last.
  bool pop() {
    ++next_->piece;
    const bool was_last = next_->piece == Pieces::end();
    if (!was_last) waiting_.push(*next_);
    choose_next();
    return was_last;
  }

 private:
  Cursor start_next() {
    const std::uint32_t number = unstarted_++;
    return {number, tensors_[number].plan.wire.pieces.begin()};
  }

  void choose_next() {
    next_.reset();
    if (unstarted_ < tensors_.size() &&
        (waiting_.empty() ||
         tensors_[unstarted_].plan.wire.offset() < (*waiting_.top().piece).offset())) {
      next_ = start_next();
    } else if (!waiting_.empty()) {
      next_ = waiting_.top();
      waiting_.pop();
    }
  }

  std::span<const ProtoTensor> tensors_;
  std::uint32_t unstarted_ = 0;
  std::priority_queue<Cursor> waiting_;
  std::optional<Cursor> next_;
};

// Copies a message in long stretches, up to each field that a stub drops. It needs no descriptor,
// because the pieces say which fields to enter.
class Stubber {
 public:
  Stubber(const Reader& message, std::span<const ProtoTensor> tensors, std::uint64_t parse_id,
          std::string& out)
      : tensors_(tensors), queue_(tensors), parse_id_(parse_id), uncopied_(message), out_(out) {}

  Status write() {
    TW_TRY(enter(uncopied_));
    assert(!queue_.next());
    uncopied_.append_to(out_);
    return {};
  }

 private:
  const Reader& piece() const { return *queue_.next()->piece; }

  // Where the next piece ends, or past all offsets if there is none.
  std::size_t next_end() const { return queue_.next() ? piece().end_offset() : SIZE_MAX; }

  // Where a byte that is not yet copied will lie in the output.
  std::size_t place_of(std::size_t offset) const {
    return out_.size() + offset - uncopied_.offset();
  }

  void copy_up_to(std::size_t offset) {
    uncopied_.take(offset - uncopied_.offset()).append_to(out_);
  }

  Status enter(Reader in) {
    if (piece().offset() == in.offset()) return write_piece();
    for (std::size_t wanted = next_end(); !in.empty() && wanted <= in.end_offset();) {
      Field field;
      TW_TRY(read_field(in, field, INT32_MAX));  // the search has bounded the depth
      if (wanted > field.value.end_offset()) continue;
      const std::size_t start = place_of(field.value.offset());
      TW_TRY(enter(field.value));
      if (field.type == WireType::bytes) {
        mend_length_before(start, place_of(field.value.end_offset()) - start);
      }
      wanted = next_end();
    }
    return {};
  }

  Status write_piece() {
    const std::uint32_t number = queue_.next()->number;
    const Plan& plan = tensors_[number].plan;
    for (Reader in = piece(); !in.empty();) {
      Field field;
      TW_TRY(read_field(in, field, INT32_MAX));
      if (stub_keeps(plan, field)) continue;
      copy_up_to(field.offset);
      uncopied_.skip(in.offset() - field.offset);
    }
    copy_up_to(piece().end_offset());
    if (queue_.pop()) append_mark(plan, {parse_id_, number}, out_);
    return {};
  }

  // A length keeps its width if it can, so that nothing has to move.
  void mend_length_before(std::size_t start, std::size_t size) {
    std::size_t at = start - 1;
    while ((out_[at - 1] & 0x80) != 0) --at;
    const std::size_t width = std::max(start - at, varint_size(size));
    if (width != start - at) out_.insert(start, width - (start - at), '\0');
    put_varint(reinterpret_cast<std::byte*>(out_.data() + at), size, width);
  }

  std::span<const ProtoTensor> tensors_;
  PieceQueue queue_;
  std::uint64_t parse_id_;
  Reader uncopied_;
  std::string& out_;
};

}  // namespace

Result<std::string> with_stubs(const Reader& message, std::span<const ProtoTensor> tensors,
                               std::uint64_t parse_id) {
  std::size_t size = message.size();
  for (const ProtoTensor& tensor : tensors) {
    size += largest_mark + 4;  // and for lengths that grow wider
    size -= tensor.plan.runs.bytes;
  }
  std::string stubbed;
  stubbed.reserve(size);
  prefer_huge_pages(stubbed.data(), size);
  TW_TRY(Stubber(message, tensors, parse_id, stubbed).write());
  TW_TRY(check_message_size(stubbed.size()));
  return stubbed;
}

}  // namespace tensorwire::detail::message
