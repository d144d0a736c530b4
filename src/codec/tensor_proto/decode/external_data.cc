#include "codec/tensor_proto/decode/external_data.h"

#include <fcntl.h>

#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include "core/text.h"

namespace tensorwire::detail {
namespace {

namespace fs = std::filesystem;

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

bool climbs_out(const fs::path& relative) { return relative.empty() || *relative.begin() == ".."; }

Error outside_folder(const char* found) {
  return fail(ErrorCode::invalid_tensor, 0, "expected a location inside the model's folder, found ",
              found);
}

Result<File> open_inside(const fs::path& folder, const std::string& location) {
  const fs::path relative(location);
  if (location.find('\0') != std::string::npos) return outside_folder("a NUL in it");
  if (relative.is_absolute()) return outside_folder("an absolute path");
  if (climbs_out(relative.lexically_normal()))
    return outside_folder("one that leaves it by \"..\"");

  std::error_code problem;
  const fs::path root = fs::canonical(folder, problem);
  const fs::path target = problem ? fs::path() : fs::canonical(root / relative, problem);
  if (problem) return fail(ErrorCode::io, 0, "cannot open the file: ", problem.message());
  const fs::path inside = target.lexically_relative(root);
  if (climbs_out(inside)) return outside_folder("one that leaves it by a symbolic link");

  // `inside` has no links, so one met now was put there since, and is refused. Without O_NONBLOCK,
  // opening a named pipe would wait for a writer.
  auto file = File::open_for_reading(root);
  for (const fs::path& part : inside) {
    TW_TRY(file);
    const int descriptor =
        openat(file->descriptor(), part.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) return system_error("open the file");
    file = File(descriptor);
  }
  return file;
}

Result<ExternalData> open_range(const Plan& plan, const ExternalEntries& entries) {
  if (plan.options->external_data_dir.empty()) {
    return fail(ErrorCode::unsupported, 0,
                "no file is opened unless DecodeOptions::external_data_dir names its folder");
  }
  const auto offset = byte_count("offset", entries.offset.value_or("0"));
  TW_TRY(offset);
  auto file = open_inside(plan.options->external_data_dir, entries.location);
  TW_TRY(file);
  const std::optional<std::size_t> file_size = file->regular_size();
  if (!file_size) return fail(ErrorCode::io, 0, "expected a regular file, found something else");
  if (*offset > *file_size) {
    return fail(ErrorCode::invalid_tensor, 0, "expected an offset inside the file of ", *file_size,
                " bytes, found ", *offset);
  }

  const std::size_t left = *file_size - *offset;
  const auto length = entries.length ? byte_count("length", *entries.length) : Result(left);
  TW_TRY(length);
  if (*length > left) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a range inside the file of ", *file_size,
                " bytes, found ", *length, " bytes at offset ", *offset);
  }
  if (*length != plan.raw_size()) {
    return fail(ErrorCode::invalid_tensor, 0, "expected ", plan.raw_size(), " bytes for ",
                plan.wire_dtype, " of shape ", plan.shape, ", found ", *length);
  }
  return ExternalData{std::move(*file), *offset};
}

}  // namespace

Result<ExternalData> open_external_data(const Plan& plan) {
  ExternalEntries entries;
  TW_TRY(read_entries(plan.wire, entries));
  if (entries.location.empty()) {
    return fail(ErrorCode::invalid_tensor, plan.wire.offset(),
                "expected the location of the external data, found none");
  }
  auto data = open_range(plan, entries);
  if (data) return data;
  Error error = in_context("external data \"" + entries.location + '"', std::move(data).error());
  error.offset = plan.wire.offset();
  return error;
}

}  // namespace tensorwire::detail
