#include "codec/requests/predict_parts.h"

#include "codec/requests/outgoing.h"
#include "codec/wire/map_entry.h"
#include "codec/wire/writer.h"
#include "core/text.h"

namespace tensorwire::detail::codec {
namespace {

constexpr std::uint32_t model_name_field = 1;
constexpr std::uint32_t model_version_field = 2;
constexpr std::uint32_t model_signature_field = 3;
constexpr std::uint32_t model_label_field = 4;
constexpr std::uint32_t version_value_field = 1;

enum StreamedField : std::uint32_t { request_state = 1, split_dimensions, single_response };

enum RequestOptionField : std::uint32_t {
  option_client_id = 1,
  option_deterministic_mode = 2,
  option_prefill_arrays = 3,
  option_stoptokens = 4,
  option_max_cache_length = 6,
  option_all_stoptokens = 9,
};

// Protobuf widens every signed number, enums too, to 64 bits.
template <class T>
void append_signed(std::string& out, std::uint32_t number, T value) {
  append_varint_field(out, number, static_cast<std::uint64_t>(static_cast<std::int64_t>(value)));
}

template <class T>
T int32_of(const Field& field) {
  return static_cast<T>(static_cast<std::int32_t>(field.varint));
}

Status merge_version(const Reader& message, int depth_left, std::int64_t& version) {
  return for_each_field(message, depth_left, [&](const Field& field) {
    if (field.is(version_value_field, WireType::varint)) {
      version = static_cast<std::int64_t>(field.varint);
    }
    return Status();
  });
}

Status read_split_dimension(const Field& entry, int depth_left, PredictStreamedOptions& options) {
  std::string name;
  std::int32_t dimension = 0;
  TW_TRY(for_each_field(entry.value, depth_left, [&](const Field& field) {
    if (field.is(map_value_field, WireType::varint)) dimension = int32_of<std::int32_t>(field);
    return field.is(map_key_field, WireType::bytes) ? read_utf8(field, name) : Status();
  }));
  options.split_dimensions[name] = dimension;
  return {};
}

Status read_stoptokens(const Field& field, Allowance& entries, std::vector<std::int64_t>& out) {
  if (field.type != WireType::bytes && field.type != WireType::varint) return {};
  for (Reader tokens = field.value; !tokens.empty();) {
    TW_TRY(entries.take_tensor(field.offset));
    const Reader start = tokens;
    std::uint64_t token = 0;
    if (!tokens.read_varint(token)) return bad_varint(start, max_varint_size, "a stop token");
    out.push_back(static_cast<std::int64_t>(token));
  }
  return {};
}

}  // namespace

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

Status append_model(std::string& out, std::uint32_t number, const ModelSpec& model) {
  if (model.version && !model.version_label.empty()) {
    return fail(ErrorCode::lossy, 0, "the model has both version ", *model.version,
                " and version label \"", printable(model.version_label), "\"; give only one");
  }
  std::string spec;
  TW_TRY(append_text_if_any(spec, model_name_field, "the model name", model.name));
  if (model.version) {
    std::string version;
    if (*model.version != 0) append_signed(version, version_value_field, *model.version);
    append_bytes_field(spec, model_version_field, version);
  }
  TW_TRY(
      append_text_if_any(spec, model_signature_field, "the signature name", model.signature_name));
  TW_TRY(append_text_if_any(spec, model_label_field, "the version label", model.version_label));
  append_bytes_field(out, number, spec);
  return {};
}

Status merge_options(const Reader& message, int depth_left, Allowance& entries,
                     PredictStreamedOptions& options) {
  return for_each_field(message, depth_left, [&](const Field& field) -> Status {
    if (field.is(request_state, WireType::varint)) {
      options.request_state = int32_of<PredictStreamedOptions::State>(field);
    } else if (field.is(single_response, WireType::varint)) {
      options.return_single_response = field.varint != 0;
    } else if (field.is(split_dimensions, WireType::bytes)) {
      TW_TRY(entries.take_tensor(field.offset));
      return read_split_dimension(field, depth_left - 1, options);
    }
    return {};
  });
}

Status append_options(std::string& out, std::uint32_t number,
                      const PredictStreamedOptions& options) {
  std::string message;
  if (options.request_state != PredictStreamedOptions::State::none) {
    append_signed(message, request_state, options.request_state);
  }
  for (const auto& [name, dimension] : options.split_dimensions) {
    std::string entry;
    TW_TRY(append_text(entry, map_key_field, "the tensor name", name));
    append_signed(entry, map_value_field, dimension);
    append_bytes_field(message, split_dimensions, entry);
  }
  if (options.return_single_response) append_varint_field(message, single_response, 1);
  append_bytes_field(out, number, message);
  return {};
}

Status merge_options(const Reader& message, int depth_left, Allowance& entries,
                     PredictRequestOptions& options) {
  return for_each_field(message, depth_left, [&](const Field& field) -> Status {
    if (field.number == option_stoptokens) {
      return read_stoptokens(field, entries, options.return_stoptokens);
    }
    if (field.is(option_client_id, WireType::bytes)) options.client_id = field.value.to_string();
    if (field.type != WireType::varint) return {};
    if (field.number == option_deterministic_mode) {
      options.deterministic_mode = int32_of<PredictRequestOptions::DeterministicMode>(field);
    } else if (field.number == option_prefill_arrays) {
      options.return_additional_arrays_from_prefill = field.varint != 0;
    } else if (field.number == option_max_cache_length) {
      options.max_cache_length = static_cast<std::int64_t>(field.varint);
    } else if (field.number == option_all_stoptokens) {
      options.return_all_stoptokens = field.varint != 0;
    }
    return {};
  });
}

void append_options(std::string& out, std::uint32_t number, const PredictRequestOptions& options) {
  std::string message;
  const auto add = [&](RequestOptionField field, const auto& value) {
    if (value) append_signed(message, field, *value);
  };
  if (options.client_id) append_bytes_field(message, option_client_id, *options.client_id);
  add(option_deterministic_mode, options.deterministic_mode);
  add(option_prefill_arrays, options.return_additional_arrays_from_prefill);
  append_packed_field(message, option_stoptokens, options.return_stoptokens);
  add(option_max_cache_length, options.max_cache_length);
  add(option_all_stoptokens, options.return_all_stoptokens);
  append_bytes_field(out, number, message);
}

}  // namespace tensorwire::detail::codec
