#include <utility>

#include "codec/elements/cast.h"
#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/fill.h"
#include "grpc/predict/parts.h"
#include "grpc/predict/protocol.h"
#include "tensorwire/tensor_set.h"

namespace tensorwire::detail::rpc {

template <class ReadOther>
Status PredictReader::read_message(std::span<const Bytes> slices, const PredictFields& fields,
                                   ModelSpec& model, ReadOther read_other) {
  fields_ = &fields;
  found_.slices = slices;
  Reader message;
  TW_TRY(message.open(slices));
  TW_TRY(for_each_field(message, depth_, [&](const Field& field) -> Status {
    if (field.type != WireType::bytes) return {};
    if (field.number == fields.tensors) return within(fields.tensors_name, read_entry(field));
    if (field.number != fields.model) return read_other(field);
    return within("model_spec", merge_model(field.value, depth_ - 1, model));
  }));
  return plan_tensors();
}

Status PredictReader::read(std::span<const Bytes> slices, PredictRequest& request) {
  const Limits& limits = options().limits;
  const auto merge = [&](const Field& field, auto& into) {
    if (!into) into.emplace();
    return merge_options(field.value, depth_ - 1, limits, *into);
  };
  return read_message(slices, request_fields, request.model, [&](const Field& field) -> Status {
    switch (field.number) {
      case output_filter_field:
        TW_TRY(within("output_filter", check_room(request.output_filter.size(), limits, field)));
        return within("output_filter", read_utf8(field, request.output_filter.emplace_back()));
      case streamed_options_field:
        return within("predict_streamed_options", merge(field, request.predict_streamed_options));
      case client_id_field: request.client_id = field.value.to_string(); return {};
      case request_options_field:
        return within("request_options", merge(field, request.request_options));
      default: return {};
    }
  });
}

Status PredictReader::read(std::span<const Bytes> slices, PredictResponse& response) {
  return read_message(slices, response_fields, response.model,
                      [](const Field&) { return Status(); });
}

Status PredictReader::read_entry(const Field& whole) {
  Entry entry{.name = {}, .first_piece = pieces_.size()};
  TW_TRY(read_named_entry(whole, depth_ - 1, entry.name, [&](const Reader& piece) -> Status {
    TW_TRY(check_room(pieces_.size(), options().limits, whole));
    pieces_.push_back(piece);
    return {};
  }));
  entry.piece_count = pieces_.size() - entry.first_piece;
  entries_.push_back(std::move(entry));
  return {};
}

Status PredictReader::plan_tensors() {
  const std::vector<bool> replaced = replaced_among(
      entries_.size(), [&](std::size_t i) -> std::string_view { return entries_[i].name; });
  Budget budget(options().limits);
  const auto plan_tensor = [&](const WireTensor& wire) -> Status {
    Plan& plan = plans_.emplace_back(wires_.emplace_back(wire), options());
    Scan scan;
    TW_TRY(describe(plan, scan));
    TW_TRY(check(plan, scan, conversion_in_message(plan.wire_dtype, options().convert_to)));
    return budget.charge(plan);
  };

  wires_.reserve(entries_.size());
  plans_.reserve(entries_.size());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto pieces =
        std::span<const Reader>(pieces_).subspan(entries_[i].first_piece, entries_[i].piece_count);
    const WireTensor wire{pieces, &rules_of(Dialect::tensorflow), depth_ - 2};
    Status planned = replaced[i] ? check_well_formed(wire) : plan_tensor(wire);
    if (!planned) return in_context(path(i), std::move(planned).error());
    if (!replaced[i] && plans_.size() <= i) entries_[plans_.size() - 1] = std::move(entries_[i]);
  }
  found_.protos = wires_;
  return {};
}

std::string PredictReader::path(std::size_t i) const {
  return key_path(fields_->tensors_name, entries_[i].name);
}

TensorInfo PredictReader::info(std::size_t i) const {
  Plan plan(wires_[i], options());
  Scan scan;
  static_cast<void>(describe(plan, scan));  // It has passed once.
  return info_of(plan, scan, conversion_in_message(plan.wire_dtype, options().convert_to));
}

Status PredictReader::fill(std::size_t i, std::byte* out, TensorView& view) const {
  Filled filled;
  if (Status done = codec::fill(plans_[i], out, filled); !done) {
    return in_context(path(i), std::move(done).error());
  }
  filled.point(view, plans_[i]);
  return {};
}

}  // namespace tensorwire::detail::rpc
