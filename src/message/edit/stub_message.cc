#include "message/edit/stub_message.h"

#include <algorithm>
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
  explicit PieceQueue(const std::deque<Plan>& tensors) {
    unstarted_.reserve(tensors.size());
    for (auto plan = tensors.rbegin(); plan != tensors.rend(); ++plan) unstarted_.push_back(&*plan);
    const auto start_of = [](const Plan* plan) { return plan->wire.offset(); };
    if (!std::ranges::is_sorted(unstarted_, std::greater<>(), start_of)) {
      std::ranges::sort(unstarted_, std::greater<>(), start_of);
    }
    choose_next();
  }

  bool empty() const { return !next_; }
  const Reader& piece() const { return *next_->piece; }
  const Plan& plan() const { return *next_->plan; }

  /// Returns whether that piece was its tensor's last.
  bool pop() {
    ++next_->piece;
    const bool was_last = next_->piece == Pieces::end();
    if (!was_last) started_.push(*next_);
    choose_next();
    return was_last;
  }

 private:
  struct Cursor {
    const Plan* plan;
    Pieces::Iterator piece;

    bool operator<(const Cursor& other) const {
      return (*piece).offset() > (*other.piece).offset();
    }
  };

  void choose_next() {
    if (!started_.empty() && (unstarted_.empty() || (*started_.top().piece).offset() <
                                                        unstarted_.back()->wire.offset())) {
      next_ = started_.top();
      started_.pop();
    } else if (!unstarted_.empty()) {
      next_ = {unstarted_.back(), unstarted_.back()->wire.pieces.begin()};
      unstarted_.pop_back();
    } else {
      next_.reset();
    }
  }

  std::vector<const Plan*> unstarted_;  // the first is last
  std::priority_queue<Cursor> started_;
  std::optional<Cursor> next_;
};

// Needs no descriptor: the pieces say which fields to enter.
class Stubber {
 public:
  Stubber(const std::deque<Plan>& tensors, std::string& out) : queue_(tensors), out_(out) {}

  Status write(const Reader& message) {
    if (!queue_.empty() && queue_.piece().offset() == message.offset()) return write_piece();
    Reader uncopied = message;
    for (Reader in = message; !in.empty() && next_ends_within(in);) {
      Field field;
      TW_TRY(read_field(in, field, INT32_MAX));  // the search has bounded the depth
      if (!next_ends_within(field.value)) continue;
      uncopied.take(field.value.offset() - uncopied.offset()).append_to(out_);
      uncopied.skip(field.value.size());
      const std::size_t start = out_.size();
      TW_TRY(write(field.value));
      if (field.type == WireType::bytes) mend_length_before(start);
    }
    uncopied.append_to(out_);
    return {};
  }

 private:
  bool next_ends_within(const Reader& range) const {
    return !queue_.empty() && queue_.piece().end_offset() <= range.end_offset();
  }

  Status write_piece() {
    const Plan& plan = queue_.plan();
    TW_TRY(append_without_values(plan.wire, queue_.piece(), out_));
    if (queue_.pop() && plan.dtype != plan.wire_dtype) {
      const DialectRules& rules = plan.rules();
      append_varint_field(out_, rules.dtype_field, rules.type_of(plan.dtype).number);
    }
    return {};
  }

  // A length keeps its width if it can, so that nothing has to move.
  void mend_length_before(std::size_t start) {
    const std::size_t size = out_.size() - start;
    std::size_t at = start - 1;
    while ((out_[at - 1] & 0x80) != 0) --at;
    const std::size_t width = std::max(start - at, varint_size(size));
    if (width != start - at) out_.insert(start, width - (start - at), '\0');
    put_varint(reinterpret_cast<std::byte*>(out_.data() + at), size, width);
  }

  PieceQueue queue_;
  std::string& out_;
};

}  // namespace

Result<std::string> with_stubs(const Reader& message, const std::deque<Plan>& tensors) {
  constexpr std::size_t room_for_a_dtype = 4;
  std::size_t size = message.size();
  for (const Plan& plan : tensors) {
    size += room_for_a_dtype;
    if (!plan.external) size -= plan.runs.bytes;
  }
  std::string stubbed;
  stubbed.reserve(size);
  prefer_huge_pages(stubbed.data(), size);
  TW_TRY(Stubber(tensors, stubbed).write(message));
  TW_TRY(check_message_size(stubbed.size()));
  return stubbed;
}

}  // namespace tensorwire::detail::message
