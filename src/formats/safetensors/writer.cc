#include <algorithm>
#include <cstring>
#include <vector>

#include "codec/elements/write_elements.h"
#include "core/text.h"
#include "formats/safetensors/format.h"
#include "formats/safetensors/types.h"
#include "formats/update/update.h"

namespace tensorwire::detail::formats {
namespace safetensors {
namespace {

struct Planned {
  const TensorToSave* tensor;
  const Type* type;
  std::size_t size;
};

Result<Planned> plan_entry(const TensorToSave& tensor) {
  const Type* const type = std::ranges::find(types, tensor.target.dtype, &Type::dtype);
  if (type == std::end(types)) {
    return fail(ErrorCode::unsupported, 0, "safetensors has no ", tensor.target.dtype);
  }
  if (tensor.name == metadata_key || !is_utf8(tensor.name)) {
    return fail(ErrorCode::unsupported, 0, "in safetensors a name is UTF-8, and not ",
                metadata_key);
  }
  const std::size_t count = tensor.shape.element_count();
  if (count % type->coding().per_unit != 0) {
    return fail(ErrorCode::unsupported, 0, "safetensors holds ", tensor.target.dtype,
                " in pairs, but the shape is ", tensor.shape);
  }
  return Planned{&tensor, type, type->coding().byte_size(count)};
}

Result<std::string> header_of(const std::vector<Planned>& entries, const Metadata& metadata) {
  std::string header(length_size, '\0');
  header += '{';
  if (!metadata.empty()) {
    const auto json = metadata_as_json(metadata);
    TW_TRY(json);
    append_quoted(header, metadata_key);
    header += ':' + *json;
  }
  std::size_t offset = 0;
  for (const auto& [tensor, type, size] : entries) {
    if (header.size() > length_size + 1) header += ',';
    append_quoted(header, tensor->name);
    header.append(R"(:{"dtype":")").append(type->name).append(R"(","shape":)");
    header.append(to_string(tensor->shape)).append(R"(,"data_offsets":[)");
    header.append(std::to_string(offset)).append(",").append(std::to_string(offset + size)) += "]}";
    offset += size;
  }
  header += '}';
  header.resize(round_up(header.size(), Tensor::alignment), ' ');

  const std::uint64_t size = header.size() - length_size;
  if (size > max_header_size) {
    return fail(ErrorCode::limit_exceeded, 0, "safetensors reads a header of at most ",
                max_header_size, " bytes, but these tensors need ", size);
  }
  std::memcpy(header.data(), &size, sizeof size);
  return header;
}

}  // namespace
}  // namespace safetensors

Result<std::size_t> SafetensorsFormat::stored_size(const TensorToSave& tensor) {
  auto entry = safetensors::plan_entry(tensor);
  if (!entry) return about_tensor(tensor.name, std::move(entry).error());
  return entry->size;
}

Status SafetensorsFormat::write(std::span<const TensorToSave> tensors, const Metadata& metadata,
                                OutputFile& out) {
  using safetensors::Planned;
  std::vector<Planned> entries;
  for (const TensorToSave& tensor : tensors) {
    auto entry = safetensors::plan_entry(tensor);
    if (!entry) return about_tensor(tensor.name, std::move(entry).error());
    entries.push_back(*entry);
  }
  // The format allows no holes. So the sizes that keep the next tensor at a multiple of 64 come
  // first, and then the widest dtypes, which keeps each aligned for its own.
  std::ranges::sort(entries, {}, [](const Planned& entry) {
    const bool spoils = entry.size % Tensor::alignment != 0;
    return std::tuple(spoils, spoils ? -traits(entry.type->dtype).size : 0, entry.tensor);
  });

  const auto header = header_of(entries, metadata);
  TW_TRY(header);
  TW_TRY(out.write(bytes_of(*header)));
  for (const Planned& entry : entries) {
    if (entry.tensor->stored) {
      TW_TRY(entry.tensor->stored->copy_to(out));
      continue;
    }
    TW_TRY(with_fetched(*entry.tensor, [&](const TensorView& tensor) -> Status {
      TW_TRY(check_writable(tensor, entry.tensor->target));
      return write_elements(tensor, entry.type->coding(), out.sink(),
                            entry.tensor->target.out_of_range);
    }));
  }
  return {};
}

Status SafetensorsFormat::write_updated(const Update& update, OutputFile& out) {
  const Document& document = update.document;
  std::vector<TensorToSave> tensors;
  for (std::size_t i = 0; i < document.size(); ++i) {
    if (document[i].fault != nullptr) return document.about(i, *document[i].fault);
    tensors.push_back(update.to_save(i));
  }
  return write(tensors, document.metadata, out);
}

}  // namespace tensorwire::detail::formats
