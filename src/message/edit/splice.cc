#include "message/edit/splice.h"

#include <algorithm>

#include "codec/wire/writer.h"

namespace tensorwire::detail::message {
namespace {

std::uint32_t narrow(std::size_t offset) { return static_cast<std::uint32_t>(offset); }

}  // namespace

std::size_t Splice::Cut::new_header_size() const {
  return header_start == start ? 0 : tag_size(number) + length_width;
}

Status Splice::plan(const Reader& message, std::vector<Hole> holes) {
  message_ = message;
  holes_ = std::move(holes);
  if (!std::ranges::is_sorted(holes_, {}, &Hole::start))
    std::ranges::sort(holes_, {}, &Hole::start);
  cuts_.reserve(holes_.size() + 1);

  // The first cut is the whole message.
  const bool whole = !holes_.empty() && holes_.front().start == message.offset();
  const std::uint32_t start = narrow(message.offset());
  cuts_.push_back({start, start, narrow(message.end_offset()), 0, none, whole ? 0 : none});
  std::size_t next_hole = whole ? 1 : 0;
  TW_TRY(find_cuts(message, 0, next_hole));

  for (Cut& cut : cuts_) {
    if (cut.hole != none) cut.size = holes_[cut.hole].size;
  }
  measure(true);
  return {};
}

Status Splice::find_cuts(Reader in, std::uint32_t parent, std::size_t& next_hole) {
  while (!in.empty() && next_hole < holes_.size()) {
    const Hole& hole = holes_[next_hole];
    if (hole.end > in.end_offset()) break;
    Field field;
    TW_TRY(read_field(in, field, INT32_MAX));  // the search has bounded the depth
    if (hole.end > field.value.end_offset()) continue;

    const std::uint32_t start = narrow(field.value.offset());
    const bool is_hole = hole.start == start;
    cuts_.push_back({field.type == WireType::group ? start : field.offset, start,
                     narrow(field.value.end_offset()), field.number, parent,
                     is_hole ? narrow(next_hole++) : none});
    if (!is_hole) TW_TRY(find_cuts(field.value, narrow(cuts_.size() - 1), next_hole));
  }
  return {};
}

// Works outward, since a field's length depends on those inside it.
void Splice::measure(bool choose_widths) {
  for (Cut& cut : cuts_) {
    if (cut.hole == none) cut.size = cut.end - cut.start;
  }
  for (std::size_t i = cuts_.size() - 1; i != 0; --i) {
    Cut& cut = cuts_[i];
    if (choose_widths) cut.length_width = varint_size(cut.size);
    cuts_[cut.parent].size += cut.new_header_size() + cut.size - (cut.end - cut.header_start);
  }
  size_ = cuts_.front().size;
}

void Splice::write_up_to(const Cut& cut, Reader& in, WireOutput& out) {
  copy(in.take(cut.header_start - in.offset()), out);
  if (cut.header_start == cut.start) return;
  in.skip(cut.start - cut.header_start);
  put_varint(put_tag(out.extend(cut.new_header_size()), cut.number, WireType::bytes), cut.size,
             cut.length_width);
}

void Splice::copy(const Reader& range, WireOutput& out) {
  range.for_each_piece([&](Bytes piece) { out.append(piece, nullptr); });
}

}  // namespace tensorwire::detail::message
