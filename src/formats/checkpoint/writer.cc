#include "formats/checkpoint/writer.h"

#include <algorithm>

#include "codec/elements/write_elements.h"
#include "codec/tensor_proto/dialect.h"
#include "codec/wire/writer.h"
#include "formats/checkpoint/data.h"
#include "formats/checkpoint/format.h"
#include "formats/checkpoint/table.h"
#include "formats/table.h"

namespace tensorwire::detail::formats {
namespace checkpoint {
namespace {

namespace fs = std::filesystem;

using Rows = std::map<std::string, std::string>;

constexpr std::uint32_t shard_count_field = 1, version_field = 3;  // of the header
constexpr std::uint32_t dtype_field = 1, shape_field = 2, shard_field = 3, offset_field = 4,
                        size_field = 5, crc_field = 6, slices_field = 7;  // of an entry

fs::path data_name(fs::path index) { return index.replace_extension(".data-00000-of-00001"); }

// The data files of the checkpoint whose index has this name, however many shards it had.
Result<std::vector<fs::path>> data_files_of(const fs::path& folder, const fs::path& index) {
  const auto names = names_in_folder(folder / index.parent_path());
  TW_TRY(names);
  std::vector<fs::path> found;
  for (const fs::path name : *names) {
    if (is_named_as_shard(name) && name.stem() == index.stem())
      found.push_back(index.parent_path() / name);
  }
  return found;
}

bool is_of_saved_model(const fs::path& index) {
  std::error_code ignored;
  const fs::path folder = absolute(index, ignored).lexically_normal().parent_path();
  return index.filename() == "variables.index" && folder.filename() == "variables" &&
         (exists(folder.parent_path() / "saved_model.pb", ignored) ||
          exists(folder.parent_path() / "saved_model.pbtxt", ignored));
}

// The row less its fields from `first` to `last`. Any that we do not know are kept.
std::string without_fields(const std::string& row, std::uint32_t first, std::uint32_t last) {
  return fields_but(Reader(bytes_of(row)), [&](const Field& field) {
    return field.number >= first && field.number <= last;
  });
}

// Writes the next values, and adds their place to their row. `write` gives the masked checksum.
template <class Write>
Status add_values(std::string& row, OutputFile& out, Write write) {
  TW_TRY(out.pad_to(round_up(out.size(), Tensor::alignment)));
  const std::size_t offset = out.size();
  const Result<std::uint32_t> crc = write();
  TW_TRY(crc);
  append_varint_field(row, offset_field, offset);
  append_varint_field(row, size_field, out.size() - offset);
  row += static_cast<char>(crc_field << 3 | static_cast<std::uint32_t>(WireType::fixed32));
  row.append(reinterpret_cast<const char*>(&*crc), sizeof *crc);
  return {};
}

Status add_tensor(std::string& row, const TensorToSave& to_save, bool big_endian, OutputFile& out) {
  return with_fetched(to_save, [&](const TensorView& tensor) -> Status {
    TW_TRY(check_writable(tensor, to_save.target));
    return add_values(row, out,
                      [&] { return write_values(tensor, to_save.target, big_endian, out); });
  });
}

std::string new_row(const TensorToSave& tensor) {
  std::string shape;
  for (const std::int64_t size : tensor.shape) {
    std::string dim;
    append_varint_field(dim, dim_size_field, static_cast<std::uint64_t>(size));
    append_bytes_field(shape, dim_field, dim);
  }
  std::string row;
  append_varint_field(row, dtype_field,
                      rules_of(Dialect::tensorflow).type_of(tensor.target.dtype).number);
  append_bytes_field(row, shape_field, shape);
  return row;
}

// load_weights calls a variable by its name, and TensorFlow restores it by its key. The object
// graph has both, and may give one variable several keys.
Result<std::map<std::string, const TensorToSave*>> by_key(std::span<const TensorToSave> tensors) {
  std::map<std::string, const TensorToSave*> keyed;
  for (const TensorToSave& tensor : tensors) {
    Status checked = check_dialect_has(rules_of(Dialect::tensorflow), tensor.target.dtype);
    if (tensor.name.empty() || tensor.name.front() == '\0')
      checked = fail(ErrorCode::unsupported, 0,
                     "a checkpoint's key is not empty, and starts with no NUL");
    if (!checked) return about_tensor(tensor.name, std::move(checked).error());
    keyed[tensor.name] = &tensor;
  }
  const auto graph = keyed.find(std::string(object_graph_key));
  if (graph == keyed.end() || graph->second->target.dtype != DType::string) return keyed;
  const auto serialized = graph->second->fetch();
  TW_TRY(serialized);
  const auto names = variable_names(serialized->bytes());
  if (!names) return about_tensor(object_graph_key, names.error());
  const auto given = keyed;
  for (const auto& [key, name] : *names) {
    const auto named = given.find(name);
    if (key.empty() || given.contains(key) || named == given.end()) continue;
    keyed[key] = named->second;
    if (!names->contains(name)) keyed.erase(name);
  }
  return keyed;
}

// Writes every row of a checkpoint again, with all the values in one data file.
class BundleUpdate {
 public:
  BundleUpdate(const Update& update, fs::path index_path)
      : update_(update), path_(std::move(index_path)), files_(update.document.files) {}

  Rows rows;

  Status read() {
    const auto file = update_.open(path_);
    TW_TRY(file);
    const Status read = [&]() -> Status {
      auto index = read_index(**file, {});
      TW_TRY(index);
      index_ = std::move(*index);
      Allowance allowance({}, (*file)->size());
      TW_TRY(for_each_row(**file, allowance, [&](std::string_view key, Bytes row) {
        return rows.emplace(key, as_chars(row)), Status();
      }));
      return forget_changed_pieces();
    }();
    return read ? read : in_context(path_.native(), read.error());
  }

  // The values keep their order, so that the old files are read from start to end.
  Status write(OutputFile& out) {
    std::vector<std::pair<Entry, Rows::value_type*>> in_order;
    for (auto& row : rows) {
      if (row.first.empty()) continue;
      TW_TRY(read_entry_row(bytes_of(row.second), in_order.emplace_back(Entry(), &row).first));
    }
    std::ranges::sort(in_order, {}, [](const auto& one) {
      return std::tie(one.first.shard, one.first.offset, one.second->first);
    });
    for (const auto& [entry, row] : in_order)
      TW_TRY(write_row(row->first, entry, row->second, out));

    const std::string rest = without_fields(rows[""], shard_count_field, shard_count_field);
    rows[""].clear();
    append_varint_field(rows[""], shard_count_field, 1);
    rows[""] += rest;
    return {};
  }

 private:
  std::optional<std::size_t> changed_entry(const std::string& key) const {
    const auto index = update_.document.find_path(key);
    return index && update_.changed.contains(*index) ? index : std::nullopt;
  }

  // A variable that was in slices is written whole, and TensorFlow serves any slice of that.
  Status forget_changed_pieces() {
    for (const auto& tensor : index_.tensors) {
      if (!changed_entry(tensor.first)) continue;
      TW_TRY(for_each_slice(tensor.second, [&](const Slice& slice) {
        return rows.erase(piece_key(tensor.first, slice)), Status();
      }));
    }
    return {};
  }

  Status write_row(const std::string& key, const Entry& entry, std::string& row, OutputFile& out) {
    const auto index = changed_entry(key);
    if (!index && !entry.slices.empty()) return {};
    row = without_fields(row, shard_field, slices_field);
    if (index) {
      const DType dtype = update_.document[*index].info.dtype;
      return add_tensor(row, update_.to_save(*index, dtype), index_.big_endian, out);
    }
    const auto stored = stored_bytes(entry);
    if (!stored) return update_.document.about_file(about_tensor(key, stored.error()));
    // The checksum is copied too, so damage in the old file is still found in the new one.
    return add_values(row, out, [&]() -> Result<std::uint32_t> {
      TW_TRY(stored->copy_to(out));
      return entry.masked_crc;
    });
  }

  Result<StoredBytes> stored_bytes(Entry entry) {
    const fs::path path = fs::path(path_).replace_extension(index_.shard_suffix(entry.shard));
    const auto shard = files_.open(path);
    if (!shard) return in_context(path.filename().native(), shard.error());
    entry.shape = Shape{std::min<std::uint64_t>(entry.size, INT64_MAX)};
    TW_TRY(find_array(entry, DType::uint8, **shard, false));
    TW_TRY(allowance_.take_stored({DType::uint8, entry.shape}, entry.size));
    return StoredBytes{shard->get(), entry.offset, entry.size};
  }

  const Update& update_;
  fs::path path_;
  ModelFiles files_;
  Index index_;
  Allowance allowance_ = update_.document.allowance();
};

}  // namespace
}  // namespace checkpoint

namespace fs = std::filesystem;

Status check_keeps_dtypes(const Update& update) {
  if (!update.options.store_as) return {};
  return update.refusal("TensorFlow restores each variable only in its own dtype, so it cannot be ",
                        "stored as ", *update.options.store_as,
                        "; freeze the graph first, or convert the weights to safetensors");
}

Result<ModelPlace> place_of_prefix(const Update& update, const char* extension) {
  fs::path out = update.out;
  const fs::path& first = update.first_file();
  // A folder that has a checkpoint of its own name beside it is that checkpoint's prefix.
  std::error_code ignored;
  const bool is_prefix = out.has_filename() && exists(fs::path(out) += ".index", ignored);
  if (out.filename() == "checkpoint" && !is_prefix && is_regular_file(out, ignored))
    out.remove_filename();
  if (names_a_folder(out) && !is_prefix) {
    const auto old = update.files_of(out / ".");
    if (!old.empty() && equivalent(old.front(), first, ignored))
      return ModelPlace{old.front().parent_path(), old.front().filename()};
    return ModelPlace{out, first.filename()};
  }
  if (has_extension(out, ".index .meta ") || is_named_as_shard(out)) {
    out.replace_extension();
  } else if (format_named_by<Signature>(out) != nullptr || has_extension(out, ".onnx ")) {
    return in_context(out.native(),
                      fail(ErrorCode::unsupported, 0,
                           "expected a checkpoint's prefix, found the name of another "
                           "kind of file; to get one, convert the weights"));
  }
  return ModelPlace{out.parent_path(), out.filename() += extension};
}

Result<std::string> update_checkpoint_data(const Update& update, const fs::path& index,
                                           const ModelPlace& place, const fs::path& name,
                                           ModelOutput& output) {
  checkpoint::BundleUpdate bundle(update, index);
  TW_TRY(bundle.read());
  const auto old = checkpoint::data_files_of(place.folder, name);
  if (!old) return in_context(update.out.native(), old.error());
  for (const fs::path& data : *old) output.remove_afterwards(data);
  TW_TRY(output.write(checkpoint::data_name(name),
                      [&](OutputFile& out) { return bundle.write(out); }));
  return checkpoint::table_of(bundle.rows);
}

Status CheckpointFormat::update(const Update& update) {
  TW_TRY(check_keeps_dtypes(update));
  auto place = place_of_prefix(update, ".index");
  TW_TRY(place);
  std::error_code ignored;
  const bool is_variables = checkpoint::is_of_saved_model(place->path());
  if (is_variables) {
    const fs::path folder = absolute(place->path(), ignored).lexically_normal().parent_path();
    *place = {folder.parent_path(), "variables" / place->name};
  }
  ModelOutput output(update, *place);
  if (is_variables) output.remove_at_once("fingerprint.pb");

  // TensorFlow 1 keeps the graph beside the variables.
  if (const fs::path graph = fs::path(update.first_file()).replace_extension(".meta");
      is_regular_file(graph, ignored)) {
    TW_TRY(output.copy(graph, fs::path(place->name).replace_extension(".meta")));
  }
  const auto index =
      update_checkpoint_data(update, update.first_file(), *place, place->name, output);
  TW_TRY(index);
  // A folder stands for the checkpoint that its file `checkpoint` names.
  if (place->folder == update.out && !output.is_in_place() && !is_variables) {
    std::string state = "model_checkpoint_path: ";
    append_quoted(state, place->name.stem().native());
    state += '\n';
    TW_TRY(output.write("checkpoint", [&](OutputFile& out) { return out.write(bytes_of(state)); }));
  }
  return output.finish([&](OutputFile& out) { return out.write(bytes_of(*index)); });
}

Status CheckpointFormat::save(const Saving& saving) {
  using namespace checkpoint;
  if (saving.path.extension() != ".index")
    return fail(ErrorCode::unsupported, 0,
                "TensorFlow finds an index only as .index, in lower case");
  if (is_of_saved_model(saving.path)) {
    return fail(ErrorCode::unsupported, 0,
                "it is part of a SavedModel; for a model that still runs, update its weights");
  }
  const auto tensors = by_key(saving.tensors);
  TW_TRY(tensors);
  const fs::path folder = saving.path.parent_path();
  const fs::path name = saving.path.filename();
  const auto old = data_files_of(folder, name);
  TW_TRY(old);
  FileSet files(folder);
  for (const fs::path& data : *old) {
    TW_TRY(saving.check_expendable(folder / data));
    files.remove_afterwards(data);
  }

  std::map<std::string, std::string> rows;
  std::string version;
  append_varint_field(version, 1, 1);
  append_varint_field(rows[""], shard_count_field, 1);
  append_bytes_field(rows[""], version_field, version);
  TW_TRY(files.write(data_name(name), saving.permissions, [&](OutputFile& out) -> Status {
    for (const auto& [key, tensor] : *tensors)
      TW_TRY(add_tensor(rows[key] = new_row(*tensor), *tensor, false, out));
    return {};
  }));
  const std::string index = table_of(rows);
  TW_TRY(files.write(name, saving.permissions,
                     [&](OutputFile& out) { return out.write(bytes_of(index)); }));
  return files.commit();
}

}  // namespace tensorwire::detail::formats
