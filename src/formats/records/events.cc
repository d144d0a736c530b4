#include <algorithm>
#include <cstring>

#include "codec/wire/field.h"
#include "codec/wire/lookup.h"
#include "formats/records/records.h"

// TensorBoard's event files. Each record is an Event:
//
//   Event { step; Summary { repeated Value { tag; a float, histogram, image, audio or tensor } } }
namespace tensorwire::detail::formats {
namespace {

namespace event_field {
constexpr std::uint32_t step = 2, graph_def = 4, summary = 5, meta_graph_def = 9;
}
namespace value_field {
constexpr std::uint32_t tag = 1, simple_value = 2, image = 4, histogram = 5, audio = 6,
                        node_name = 7, tensor = 8;
}
namespace histogram_field {
constexpr std::uint32_t min = 1, max = 2, bucket_limit = 6, bucket = 7;
}
constexpr std::uint32_t summary_value_field = 1;
constexpr std::uint32_t encoded_media_field = 4;  // of an Image and of an Audio

template <class Number>
Result<Tensor> tensor_of_numbers(const std::vector<Number>& numbers, Shape shape) {
  const auto view = TensorView::of(numbers, std::move(shape));
  TW_TRY(view);
  return to_tensor(*view);
}

Status append_doubles(const Field& field, std::vector<double>& numbers) {
  if (field.type != WireType::fixed64 && field.type != WireType::bytes) return {};
  TW_TRY(check_fixed_run(field, "a histogram", sizeof(double)));
  const std::size_t held = numbers.size();
  numbers.resize(held + field.value.size() / sizeof(double));
  field.value.copy_to(reinterpret_cast<std::byte*>(numbers.data() + held));
  return {};
}

// Gives the form that TensorFlow 2 writes: a row of left edge, right edge and count for each
// bucket. The empty buckets at both ends are dropped, so the outer edges are the least and greatest
// values.
Result<Tensor> histogram_rows(const std::vector<Reader>& pieces) {
  std::vector<double> min{0}, max{0}, limits, counts;
  for (const Reader& piece : pieces) {
    TW_TRY(for_each_field(piece, depth_allowed({}), [&](const Field& field) -> Status {
      if (field.is(histogram_field::min, WireType::fixed64)) return append_doubles(field, min);
      if (field.is(histogram_field::max, WireType::fixed64)) return append_doubles(field, max);
      if (field.number == histogram_field::bucket_limit) return append_doubles(field, limits);
      return field.number == histogram_field::bucket ? append_doubles(field, counts) : Status();
    }));
  }
  if (limits.size() != counts.size()) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a limit for each of the histogram's ",
                counts.size(), " buckets, found ", limits.size());
  }
  std::size_t begin = 0;
  std::size_t end = counts.size();
  while (begin < end && counts[begin] == 0) ++begin;
  while (begin < end && counts[end - 1] == 0) --end;
  std::vector<double> rows;
  for (std::size_t i = begin; i < end; ++i) {
    rows.insert(rows.end(), {i == begin ? min.back() : limits[i - 1],
                             i + 1 == end ? max.back() : limits[i], counts[i]});
  }
  return tensor_of_numbers(rows, Shape{end - begin, 3});
}

Result<Tensor> encoded_media(const std::vector<Reader>& pieces) {
  return Tensor::from_strings({text_at(pieces, {encoded_media_field})}, {});
}

Result<Tensor> simple_value(const std::vector<Reader>& pieces) {
  std::vector<float> number(1);
  pieces.back().copy_to(reinterpret_cast<std::byte*>(number.data()));
  return tensor_of_numbers(number, Shape{});
}

struct ValueKind {
  std::uint32_t number;
  WireType type;
  const char* field;
  /// Takes every occurrence of the field, since protobuf merges them. A TensorProto needs none,
  /// because it has been listed with the rest of the message.
  Result<Tensor> (*decode)(const std::vector<Reader>& pieces);
};

constexpr ValueKind value_kinds[] = {
    {value_field::simple_value, WireType::fixed32, "simple_value", simple_value},
    {value_field::image, WireType::bytes, "image.encoded_image_string", encoded_media},
    {value_field::histogram, WireType::bytes, "histo", histogram_rows},
    {value_field::audio, WireType::bytes, "audio.encoded_audio_string", encoded_media},
    {value_field::tensor, WireType::bytes, "tensor", nullptr},
};

// These values take about the room that they take in the record, so they are decoded at once.
Status list_summary_value(Document& document, const OpenMessage& message, const Reader& value,
                          std::size_t number) {
  const ValueKind* kind = nullptr;
  std::vector<Reader> pieces;
  TW_TRY(for_each_field(value, depth_allowed({}), [&](const Field& field) -> Status {
    for (const ValueKind& known : value_kinds) {
      if (!field.is(known.number, known.type)) continue;
      if (std::exchange(kind, &known) != &known) pieces.clear();
      pieces.push_back(field.value);
    }
    return {};
  }));
  if (kind == nullptr || kind->decode == nullptr) return {};

  const std::string path = path_within(
      message.path_prefix, "summary.value[" + std::to_string(number) + "]." + kind->field);
  const std::string_view tag = text_at(value, {value_field::tag});
  const std::string_view name = tag.empty() ? text_at(value, {value_field::node_name}) : tag;
  auto decoded = kind->decode(pieces);
  if (!decoded) return document.add(path, name, Item::bad(std::move(decoded).error()));
  const SharedTensor tensor(std::move(*decoded));
  const std::size_t characters = tensor.dtype() == DType::string ? tensor.bytes().size() : 0;
  return document.add(path, name,
                      typed_item(message, tensor.dtype(), tensor.shape(), characters, value.size(),
                                 [tensor] { return to_tensor(tensor.view()); }));
}

}  // namespace

Status list_event(Document& document, const std::shared_ptr<OpenMessage>& message) {
  const Reader event(message->wire());
  std::size_t count = 0;
  const auto add_value = [&](const Reader& value) {
    return list_summary_value(document, *message, value, count++);
  };
  TW_TRY(for_each_value(event, event_field::summary, [&](const Reader& summary) {
    return for_each_value(summary, summary_value_field, add_value);
  }));
  const auto step = static_cast<std::int64_t>(varint_at(event, {event_field::step}));
  document.metadata["step"] = std::to_string(step);

  // Two runs are the same only if their steps and graphs are, whenever they ran.
  std::vector<std::string_view> graphs = texts_at(event, {event_field::graph_def});
  for (const std::string_view graph : texts_at(event, {event_field::meta_graph_def}))
    graphs.push_back(graph);
  const auto read = [message, step, graphs] {
    std::vector<std::string> texts{std::to_string(step)};
    texts.insert(texts.end(), graphs.begin(), graphs.end());
    return shared_strings(texts);
  };
  document.attach({path_within(message->path_prefix, graphs.empty() ? "step" : "(step and graph)"),
                   true, read});
  return {};
}

}  // namespace tensorwire::detail::formats
