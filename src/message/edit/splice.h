#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codec/wire/reader.h"
#include "codec/wire/wire_output.h"

namespace tensorwire::detail::message {

/// Rewrites a serialized message with the contents of some nested messages replaced, and the
/// lengths around them put right. It needs no descriptor: the holes say which fields to enter.
class Splice {
 public:
  /// The contents of one message field, or the whole message, and the size of what replaces them.
  struct Hole {
    Hole(const Reader& old, std::size_t new_size, std::size_t own_tag)
        : start(static_cast<std::uint32_t>(old.offset())),
          end(static_cast<std::uint32_t>(old.end_offset())),
          size(new_size),
          tag(own_tag) {}

    std::uint32_t start;
    std::uint32_t end;
    std::size_t size;
    std::size_t tag;  // the caller's own
  };

  /// The holes must not overlap, and are sorted here.
  Status plan(const Reader& message, std::vector<Hole> holes);

  std::size_t size() const { return size_; }

  /// For contents that depend on where they lie: asks `size_at(hole, position)` for each hole in
  /// turn. None may be larger than planned, because the lengths keep their widths.
  template <class SizeAt>
  void settle(SizeAt size_at) {
    std::size_t shift = 0;  // modulo 2^64, since the output may have shrunk
    for (Cut& cut : cuts_) {
      shift += cut.new_header_size() - (cut.start - cut.header_start);
      if (cut.hole == none) continue;
      cut.size = size_at(holes_[cut.hole], cut.start + shift);
      shift += cut.size - (cut.end - cut.start);
    }
    measure(false);
  }

  /// Calls `fill(hole)` to add each hole's new contents to `out`.
  template <class Fill>
  void write(WireOutput& out, Fill fill) const {
    Reader in = message_;
    for (const Cut& cut : cuts_) {
      write_up_to(cut, in, out);
      if (cut.hole == none) continue;
      fill(holes_[cut.hole]);
      in.skip(cut.end - cut.start);
    }
    copy(in, out);
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  /// A hole, or a field around one. Each comes before those inside it.
  struct Cut {
    std::uint32_t header_start;  // of the tag and length; `start` if there is no length to mend
    std::uint32_t start;
    std::uint32_t end;
    std::uint32_t number;
    std::uint32_t parent;
    std::uint32_t hole;
    std::size_t size = 0;
    std::size_t length_width = 0;

    std::size_t new_header_size() const;
  };

  Status find_cuts(Reader in, std::uint32_t parent, std::size_t& next_hole);
  void measure(bool choose_widths);
  static void write_up_to(const Cut& cut, Reader& in, WireOutput& out);
  static void copy(const Reader& range, WireOutput& out);

  Reader message_;
  std::vector<Hole> holes_;
  std::vector<Cut> cuts_;
  std::size_t size_ = 0;
};

}  // namespace tensorwire::detail::message
