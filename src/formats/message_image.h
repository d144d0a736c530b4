#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "codec/tensor_proto/decode/plan.h"
#include "io/byte_source.h"

namespace tensorwire::detail::formats {

/// A protobuf file in memory, less its large values, which stay in the file until they are read
/// straight to their destination. Nothing is mapped, so a file that changes cannot cause a crash.
///
/// A *gap* is the value of a large field that is no message. Its pages are never touched, and read
/// as zeros. Readers skip the values of tensors, so whatever they find in the image holds for the
/// file, as long as each gap lies in such a value: close_gaps_outside makes that so.
class MessageImage final : public ByteSource {
 public:
  struct Range {
    std::size_t begin;
    std::size_t end;

    /// Whether it is long enough to be a gap.
    bool is_large() const;
  };

  /// The source must be no larger than a message can be.
  static Result<MessageImage> of(std::shared_ptr<const ByteSource> source);

  /// The file's own pages, which is quicker, for a caller who maps the file anyway.
  static Result<MessageImage> mapping(std::shared_ptr<const ByteSource> source);

  /// Of a message that is in memory already.
  static MessageImage of(std::string wire);

  Bytes bytes() const { return image_; }

  /// What to copy the message's bytes from: its file, or else this.
  const ByteSource& origin() const { return source_ != nullptr ? *source_ : *this; }

  /// As a source, it gives the file's true bytes: from the image where that is quicker.
  std::size_t size() const override { return image_.size(); }
  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override;
  Result<Mapping> map(std::size_t offset, std::size_t size) const override;

  /// If not, it is all one gap, and is best not read before its signature has been looked at.
  bool is_message() const { return is_message_; }

  /// The values of a described tensor, if they may stay in the file; else an empty range.
  static Range values_of(const Plan& plan);

  /// Reads every gap that lies in none of these ranges, and says whether there was one. If so,
  /// whatever was found in the image has to be found again.
  Result<bool> close_gaps_outside(std::vector<Range> values);

 private:
  MessageImage() = default;

  Result<bool> skim(Range message, int depth_left);
  Status fetch(Range range);

  std::shared_ptr<const ByteSource> source_;
  std::shared_ptr<const void> pages_;
  Bytes image_;
  std::byte* writable_ = nullptr;  // the same bytes, if they have to be fetched
  bool is_message_ = true;
  std::vector<bool> present_;  // for each page
  std::vector<Range> gaps_;    // in order
  std::size_t next_page_ = 0;  // after the last read
  std::size_t pages_ahead_ = 1;
};

}  // namespace tensorwire::detail::formats
