#include <string>
#include <vector>

#include "codec/tensor_proto/decode/tensor_block.h"
#include "core/named_access.h"
#include "predict_fields.h"
#include "predict_wire.h"
#include "slices.h"
#include "tensorwire/tensor_set.h"

namespace tensorwire::detail {
namespace {

Status merge_version(const Reader& message, int depth_left, std::int64_t& version) {
  return for_each_field(message, depth_left, [&](const Field& field) {
    if (field.is(version_value_field, WireType::varint)) {
      version = static_cast<std::int64_t>(field.varint);
    }
    return Status();
  });
}

Status merge_model(const Reader& message, int depth_left, ModelSpec& model) {
  return for_each_field(message, depth_left, [&](const Field& field) -> Status {
    if (field.type != WireType::bytes) return {};
    switch (field.number) {
      case model_name_field: return read_utf8(field, model.name);
      case model_signature_field: return read_utf8(field, model.signature_name);
      case model_label_field: model.version.reset(); return read_utf8(field, model.version_label);
      case model_version_field:
        model.version_label.clear();
        return merge_version(field.value, depth_left - 1,
                             model.version.emplace(model.version.value_or(0)));
      default: return {};
    }
  });
}

}  // namespace

/// Reads by protobuf's rules: fields come in any order, a message that is given twice merges, and
/// the last entry of a name wins.
class PredictReader {
 public:
  PredictReader(const PredictFields& fields, const DecodeOptions& options, NamedTensors& reused)
      : fields_(fields), options_(options), depth_(depth_allowed(options.limits)), named_(reused) {}

  /// `filter` is null for a message that has none.
  Status read(const grpc::ByteBuffer& wire, ModelSpec& model, std::vector<std::string>* filter) {
    named_.clear();  // or its own tensors would count as sharing the memory
    model = {};
    if (filter != nullptr) filter->clear();

    TW_TRY(received_.open(wire));
    Reader message;
    TW_TRY(message.open(received_.bytes()));
    TW_TRY(for_each_field(message, depth_, [&](const Field& field) -> Status {
      if (field.type != WireType::bytes) return {};
      if (field.number == fields_.tensors) return within(fields_.tensors_name, read_entry(field));
      if (field.number == fields_.model) {
        return within("model_spec", merge_model(field.value, depth_ - 1, model));
      }
      if (field.number != output_filter_field || filter == nullptr) return {};
      return within("output_filter", read_filter_name(field, *filter));
    }));
    TW_TRY(plan_tensors());
    return fill_tensors();
  }

 private:
  struct Entry {
    std::string name;
    std::size_t first_piece;
    std::size_t piece_count = 0;
    SharedTensor* tensor = nullptr;  // null if a later entry has the name
  };

  struct Planned {
    Plan plan;
    const Entry* entry;
  };

  static Status within(std::string_view context, Status status) {
    if (status) return {};
    return in_context(context, std::move(status).error());
  }

  [[gnu::cold]] Error about(const Entry& entry, Error error) const {
    return in_context(key_path(fields_.tensors_name, entry.name), std::move(error));
  }

  // Two bytes on the wire take dozens here, so every list is bounded.
  Status check_room(std::size_t count, const Field& field) const {
    if (count < options_.limits.max_tensors) return {};
    return too_many_tensors(field.offset);
  }

  Status read_filter_name(const Field& field, std::vector<std::string>& filter) const {
    TW_TRY(check_room(filter.size(), field));
    return read_utf8(field, filter.emplace_back());
  }

  Status add_piece(const Field& field, const Reader& piece) {
    TW_TRY(check_room(pieces_.size(), field));
    pieces_.push_back(piece);
    return {};
  }

  Status read_entry(const Field& whole) {
    Entry entry{.name = {}, .first_piece = pieces_.size()};
    TW_TRY(for_each_field(whole.value, depth_ - 1, [&](const Field& field) -> Status {
      if (field.is(entry_key_field, WireType::bytes)) return read_utf8(field, entry.name);
      return field.is(entry_value_field, WireType::bytes) ? add_piece(field, field.value)
                                                          : Status();
    }));
    // A missing value is an empty message.
    if (pieces_.size() == entry.first_piece) TW_TRY(add_piece(whole, whole.value.first(0)));
    entry.piece_count = pieces_.size() - entry.first_piece;
    entries_.push_back(std::move(entry));
    return {};
  }

  Status plan_tensors() {
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      const auto [place, is_last] = NamedAccess::tensors(named_).try_emplace(entry->name);
      if (is_last) entry->tensor = &place->second;
    }
    planned_.reserve(named_.size());
    for (const Entry& entry : entries_) {
      const WireTensor wire{std::span(pieces_).subspan(entry.first_piece, entry.piece_count),
                            &rules_of(Dialect::tensorflow), depth_ - 2};
      Status planned = entry.tensor == nullptr ? check_well_formed(wire) : plan_tensor(entry, wire);
      if (!planned) return about(entry, std::move(planned).error());
    }
    return {};
  }

  Status plan_tensor(const Entry& entry, const WireTensor& wire) {
    Plan plan(wire, options_);
    Scan scan;
    TW_TRY(describe(plan, scan));
    TW_TRY(block_.add(plan, scan));
    planned_.push_back({std::move(plan), &entry});
    return {};
  }

  Status fill_tensors() {
    if (planned_.empty()) return {};
    TW_TRY(block_.take_memory(NamedAccess::slab(named_)));
    for (const auto& [plan, entry] : planned_) {
      Filled filled;
      if (Status done = block_.fill_next(plan, filled); !done) {
        return about(*entry, std::move(done).error());
      }
      TensorView view;
      filled.point(view, plan);
      *entry->tensor = SharedTensor(std::move(view), NamedAccess::slab(named_));
    }
    return {};
  }

  const PredictFields& fields_;
  const DecodeOptions& options_;
  int depth_;
  NamedTensors& named_;
  ReceivedSlices received_;
  std::vector<Reader> pieces_;
  std::vector<Entry> entries_;
  std::vector<Planned> planned_;
  TensorBlock block_{options_};
};

Status read_predict(const grpc::ByteBuffer& wire, PredictRequest& reused,
                    const DecodeOptions& options) {
  return guarded([&] {
    return PredictReader(request_fields, options, reused.inputs)
        .read(wire, reused.model, &reused.output_filter);
  });
}

Status read_predict(const grpc::ByteBuffer& wire, PredictResponse& reused,
                    const DecodeOptions& options) {
  return guarded([&] {
    return PredictReader(response_fields, options, reused.outputs)
        .read(wire, reused.model, nullptr);
  });
}

}  // namespace tensorwire::detail
