#include "codec/tensor_proto/decode/external_data.h"

#include <charconv>
#include <optional>
#include <string>
#include <system_error>

#include "core/text.h"
#include "io/inside_folder.h"

namespace tensorwire::detail::codec {
namespace {

struct ExternalEntries {
  std::string location;
  std::optional<std::string> offset;
  std::optional<std::string> length;
};

Status read_entries(const WireTensor& wire, ExternalEntries& entries) {
  return wire.for_each_field([&](const Field& entry) -> Status {
    const FieldRule& rule = wire.rules->field(entry.number);
    if (rule.role != Role::external_entry || !rule.accepts(entry.type)) return {};
    std::string key;
    std::string value;
    TW_TRY(for_each_field(entry.value, wire.depth_left - 1, [&](const Field& field) {
      if (field.is(1, WireType::bytes)) key = field.value.to_string();
      if (field.is(2, WireType::bytes)) value = field.value.to_string();
      return Status();
    }));
    if (key == "location") entries.location = value;
    if (key == "offset") entries.offset = value;
    if (key == "length") entries.length = value;
    return {};
  });
}

Result<std::size_t> byte_count(const char* key, const std::string& text) {
  std::size_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data(), end, number);
  if (problem == std::errc() && stop == end) return number;
  return fail(ErrorCode::invalid_tensor, 0, "expected a number of bytes as the ", key, ", found \"",
              printable(text), "\"");
}

Result<Content> open_for_one_tensor(const DecodeOptions& options, const std::string& location) {
  auto file = open_inside(options.external_data_dir, options.linked_data_dir, location);
  TW_TRY(file);
  const std::size_t size = *file->regular_size();
  return {std::make_shared<const FileSource>(std::move(*file), size, FileSource::Maps::each_range)};
}

Result<ExternalData> open_range(const Plan& plan, const ExternalEntries& entries,
                                const OpenDataFile& open) {
  if (plan.options->external_data_dir.empty()) {
    return fail(ErrorCode::unsupported, 0, "no file is opened unless ", Option::external_data_dir,
                " names its folder");
  }
  const auto offset = byte_count("offset", entries.offset.value_or("0"));
  TW_TRY(offset);
  auto file = open ? open(entries.location) : open_for_one_tensor(*plan.options, entries.location);
  TW_TRY(file);
  const std::size_t file_size = (*file)->size();
  if (*offset > file_size) {
    return fail(ErrorCode::invalid_tensor, 0, "expected an offset inside the file of ", file_size,
                " bytes, found ", *offset);
  }

  // Writers that pack tensors into one file leave the length out, or make it 0.
  const auto stated = byte_count("length", entries.length.value_or("0"));
  TW_TRY(stated);
  const std::size_t length = *stated != 0 ? *stated : plan.raw_size();
  if (length > file_size - *offset) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a range inside the file of ", file_size,
                " bytes, found ", length, " bytes at offset ", *offset);
  }
  if (length != plan.raw_size()) {
    return fail(ErrorCode::invalid_tensor, 0, "expected ", plan.raw_size(), " bytes for ",
                plan.wire_dtype, " of shape ", plan.shape, ", found ", length);
  }
  return ExternalData{std::move(*file), *offset};
}

}  // namespace

Result<ExternalData> open_external_data(const Plan& plan, const OpenDataFile& open) {
  ExternalEntries entries;
  TW_TRY(read_entries(plan.wire, entries));
  if (entries.location.empty()) {
    return fail(ErrorCode::invalid_tensor, plan.wire.offset(),
                "expected the location of the external data, found none");
  }
  auto data = open_range(plan, entries, open);
  if (data) return data;
  Error error = in_context("external data \"" + entries.location + '"', std::move(data).error());
  error.offset = plan.wire.offset();
  return error;
}

}  // namespace tensorwire::detail::codec
