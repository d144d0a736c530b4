#include "formats/update/message_edits.h"

#include <variant>

#include "codec/elements/write_elements.h"
#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"

namespace tensorwire::detail::formats {
namespace {

Coding raw_coding(DType dtype, const DialectRules& rules) {
  return {.dtype = dtype, .per_unit = static_cast<std::uint8_t>(rules.elements_per_unit(dtype))};
}

// Whether a field of a TensorProto is one that new values make untrue.
bool describes_old_values(const Field& field, const DialectRules& rules) {
  const FieldRule& rule = rules.field(field.number);
  if (!rule.accepts(field.type)) return false;
  return rule.holds_values() || rule.role == Role::dtype || rule.role == Role::dims ||
         rule.role == Role::external_entry || rule.role == Role::data_location ||
         (field.number == rules.padding_field && field.varint == 0);
}

}  // namespace

Result<std::vector<PlacedTensor>> placed_tensors(const Update& update) {
  const OpenMessage& message = *update.document.message;
  const Schema schema(*message.identity.type.descriptor);
  std::vector<PlacedTensor> tensors;
  if (schema.root() == nullptr) return tensors;
  Search search(Reader(message.wire()), message.options.limits);
  TW_TRY(search.run(*schema.root(), [&](const Site& site) -> Result<bool> {
    PlacedTensor tensor{message.first + tensors.size(),
                        {},
                        site.wire.rules,
                        site.path.find(".variant_val[") != std::string_view::npos};
    for (const Reader& piece : site.wire.pieces) tensor.pieces.push_back(piece);
    // The listing went inside the same tensors.
    const Item& item = update.document[tensor.index];
    tensors.push_back(std::move(tensor));
    return item.is_described && traits(item.info.dtype).family == Family::opaque;
  }));
  return tensors;
}

std::size_t raw_size(const TensorToSave& tensor, const DialectRules& rules) {
  return raw_coding(tensor.target.dtype, rules).byte_size(tensor.shape.element_count());
}

Status write_raw(const TensorToSave& tensor, const DialectRules& rules, OutputFile& out) {
  if (tensor.stored) return tensor.stored->copy_to(out);
  return with_fetched(tensor, [&](const TensorView& values) -> Status {
    TW_TRY(check_writable(values, tensor.target));
    return write_elements(values, raw_coding(tensor.target.dtype, rules), out.sink(),
                          tensor.target.out_of_range);
  });
}

void MessageEdits::replace(const Reader& value, std::string content) {
  edits_[value.offset()].content = std::move(content);
}

void MessageEdits::insert_before(const Reader& value, std::string_view fields) {
  edits_[value.offset()].before += fields;
}

void MessageEdits::insert_after(const Reader& value, std::string_view fields) {
  edits_[value.offset()].after += fields;
}

void MessageEdits::describe_tensor(const PlacedTensor& tensor, const TensorToSave& values,
                                   std::string_view fields) {
  const DialectRules& rules = *tensor.rules;
  std::string content;
  if (rules.field(rules.shape_field).role == Role::dims) {
    for (const std::int64_t size : values.shape)
      append_varint_field(content, rules.shape_field, static_cast<std::uint64_t>(size));
  }
  append_varint_field(content, rules.dtype_field, rules.type_of(values.target.dtype).number);
  for (const Reader& piece : tensor.pieces) {
    content +=
        fields_but(piece, [&](const Field& field) { return describes_old_values(field, rules); });
    edits_[piece.offset()].is_dropped = &piece != &tensor.pieces.front();
  }
  Edit& edit = edits_[tensor.pieces.front().offset()];
  edit.content = content.append(fields);
  edit.payload.reset();
}

Status MessageEdits::replace_tensor(const PlacedTensor& tensor, const TensorToSave& values) {
  const DialectRules& rules = *tensor.rules;
  std::string strings;
  if (values.target.dtype == DType::string) {
    const auto fetched = values.fetch();
    TW_TRY(fetched);
    for (const std::string_view text : *fetched->strings())
      append_bytes_field(strings, rules.type_of(DType::string).field, text);
  }
  describe_tensor(tensor, values, strings);
  if (raw_size(values, rules) == 0) return {};

  // Floats that are copied stay in their typed field, if that is where they were.
  std::uint32_t field = rules.raw_field;
  const std::uint32_t typed = rules.type_of(values.target.dtype).field;
  for (const Reader& run : values_at(tensor.pieces, {typed})) {
    if (values.stored && values.stored->source == &message_->image &&
        values.stored->offset == run.offset())
      field = typed;
  }
  edits_[tensor.pieces.front().offset()].payload = {values, &rules, field};
  return {};
}

bool MessageEdits::has_edits_inside(const Reader& value) const {
  const auto next = edits_.upper_bound(value.offset());
  return next != edits_.end() && next->first <= value.end_offset();
}

// Padding depends on the lengths before it, and they on the padding. So each length is given its
// width first, from the most that it can be.
Result<std::size_t> MessageEdits::measure(const Reader& message) {
  std::size_t size = message.size();
  TW_TRY(for_each_field(message, depth_allowed({}), [&](const Field& field) -> Status {
    if (field.type != WireType::bytes) return {};
    const auto found = edits_.find(field.value.offset());
    const Edit* const edit = found != edits_.end() ? &found->second : nullptr;
    if (edit != nullptr) size += edit->before.size() + edit->after.size();
    Result<std::size_t> inside = std::size_t{0};
    if (edit != nullptr && edit->content) {
      *inside = edit->content->size();
      if (const auto& payload = edit->payload) {
        *inside +=
            max_padding + field_size(payload->field, raw_size(payload->values, *payload->rules));
      }
    } else if (has_edits_inside(field.value)) {
      inside = measure(field.value);
      TW_TRY(inside);
    } else {
      return {};
    }
    widths_[field.value.offset()] = varint_size(*inside);
    size = size - (field.value.end_offset() - field.offset) + field_size(field.number, *inside);
    return {};
  }));
  return size;
}

Result<std::size_t> MessageEdits::largest_size() { return measure(Reader(message_->wire())); }

// The output as a list of parts, whose lengths are filled in once their content has been added.
class MessageEdits::Layout {
 public:
  explicit Layout(const MessageImage& image) : image_(image) {}

  std::size_t size() const { return size_; }

  std::string& add(std::string text) {
    size_ += text.size();
    return std::get<std::string>(parts_.emplace_back(std::move(text)));
  }

  void add_range(std::size_t begin, std::size_t end) {
    size_ += end - begin;
    auto* const last = parts_.empty() ? nullptr : std::get_if<MessageImage::Range>(&parts_.back());
    if (last != nullptr && last->end == begin) {
      last->end = end;
    } else {
      parts_.emplace_back(MessageImage::Range{begin, end});
    }
  }

  void add_tensor(const std::string& description, const Payload& payload) {
    const DType dtype = payload.values.target.dtype;
    const std::size_t size = raw_size(payload.values, *payload.rules);
    std::string start = description;
    append_tag_and_varint(start, payload.field, WireType::bytes, size);
    const std::size_t step = size >= 1024 ? Tensor::alignment : traits(dtype).alignment();
    const std::size_t gap = round_up(size_ + start.size(), step) - (size_ + start.size());
    std::string padding(gap == 1 ? gap + step : gap, '\0');
    put_padding(reinterpret_cast<std::byte*>(padding.data()), padding.size(), *payload.rules,
                dtype);
    add(padding + start);
    parts_.emplace_back(&payload);
    size_ += size;
  }

  Status write(OutputFile& out) const {
    for (const auto& part : parts_) {
      if (const auto* const text = std::get_if<std::string>(&part)) {
        TW_TRY(out.write(bytes_of(*text)));
      } else if (const auto* const range = std::get_if<MessageImage::Range>(&part)) {
        TW_TRY(copy(range->begin, range->end - range->begin, out));
      } else {
        const Payload& payload = *std::get<const Payload*>(part);
        const std::optional<StoredBytes>& stored = payload.values.stored;
        TW_TRY(stored && stored->source == &image_
                   ? copy(stored->offset, stored->size, out)
                   : write_raw(payload.values, *payload.rules, out));
      }
    }
    return {};
  }

 private:
  // The image has all but large values in memory.
  Status copy(std::size_t offset, std::size_t size, OutputFile& out) const {
    const bool is_large = MessageImage::Range{offset, offset + size}.is_large();
    return out.copy(is_large ? image_.origin() : image_, offset, size);
  }

  const MessageImage& image_;
  std::deque<std::variant<std::string, MessageImage::Range, const Payload*>> parts_;
  std::size_t size_ = 0;
};

Status MessageEdits::lay_out(const Reader& message, Layout& layout) const {
  for (Reader in = message; !in.empty();) {
    Field field;
    TW_TRY(read_field(in, field, depth_allowed({})));
    const bool can_change = field.type == WireType::bytes;
    const auto found = can_change ? edits_.find(field.value.offset()) : edits_.end();
    const auto width = can_change ? widths_.find(field.value.offset()) : widths_.end();
    const Edit* const edit = found != edits_.end() ? &found->second : nullptr;
    if (edit != nullptr && !edit->before.empty()) layout.add(edit->before);
    if (width != widths_.end()) {
      std::string& start = layout.add(std::string(tag_size(field.number) + width->second, '\0'));
      const std::size_t begin = layout.size();
      if (edit == nullptr || !edit->content) {
        TW_TRY(lay_out(field.value, layout));
      } else if (edit->payload) {
        layout.add_tensor(*edit->content, *edit->payload);
      } else {
        layout.add(*edit->content);
      }
      put_varint(put_tag(reinterpret_cast<std::byte*>(start.data()), field.number, WireType::bytes),
                 layout.size() - begin, width->second);
    } else if (edit == nullptr || !edit->is_dropped) {
      layout.add_range(field.offset, in.offset());
    }
    if (edit != nullptr && !edit->after.empty()) layout.add(edit->after);
  }
  return {};
}

Status MessageEdits::write(OutputFile& out) {
  TW_TRY(largest_size());
  Layout layout(message_->image);
  TW_TRY(lay_out(Reader(message_->wire()), layout));
  TW_TRY(check_message_size(layout.size()));
  return layout.write(out);
}

}  // namespace tensorwire::detail::formats
