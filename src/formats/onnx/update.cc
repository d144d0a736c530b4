#include "formats/protobuf/update.h"

#include <algorithm>
#include <charconv>

#include "codec/wire/writer.h"
#include "formats/update/narrowing.h"
#include "tensorwire/onnx.pb.h"

namespace tensorwire::detail::formats {
namespace {

namespace fs = std::filesystem;

using OnnxAttribute = proto::onnx::AttributeProto;
using OnnxTensor = proto::onnx::TensorProto;

// The message at a path such as graph.node[3].attribute[0], which the listing made.
class PathFinder {
 public:
  explicit PathFinder(const OpenMessage& message) : message_(message) {}

  Reader find(std::string_view path) {
    const google::protobuf::Descriptor* type = message_.identity.type.descriptor;
    std::vector<Reader> pieces{Reader(message_.wire())};
    for (std::size_t begin = 0; begin < path.size();) {
      const std::size_t end = std::min(path.find('.', begin), path.size());
      const std::size_t bracket = std::min(path.find('[', begin), end);
      const auto* const field =
          type->FindFieldByName(std::string(path.substr(begin, bracket - begin)));
      const auto [known, is_new] = fields_.try_emplace(std::string(path.substr(0, bracket)));
      if (is_new) known->second = values_at(pieces, {static_cast<std::uint32_t>(field->number())});
      std::size_t index = 0;
      if (bracket != end) std::from_chars(&path[bracket + 1], &path[end - 1], index);
      pieces = bracket != end ? std::vector{known->second[index]} : known->second;
      type = field->message_type();
      begin = end + 1;
    }
    return pieces.front();
  }

 private:
  const OpenMessage& message_;
  std::map<std::string, std::vector<Reader>> fields_;
};

// An attribute that holds numbers or strings, with others in their place.
std::string attribute_with(const Reader& attribute, const Tensor& values) {
  const bool is_list = values.shape().rank() != 0;
  const std::uint32_t number =
      values.dtype() == DType::float32
          ? (is_list ? OnnxAttribute::kFloatsFieldNumber : OnnxAttribute::kFFieldNumber)
      : values.dtype() == DType::int64
          ? (is_list ? OnnxAttribute::kIntsFieldNumber : OnnxAttribute::kIFieldNumber)
          : (is_list ? OnnxAttribute::kStringsFieldNumber : OnnxAttribute::kSFieldNumber);
  std::string content =
      fields_but(attribute, [&](const Field& field) { return field.number == number; });
  for (std::size_t i = 0; i < values.shape().element_count(); ++i) {
    if (values.dtype() == DType::string) {
      append_bytes_field(content, number, (*values.strings())[i]);
    } else if (values.dtype() == DType::int64) {
      append_varint_field(content, number,
                          static_cast<std::uint64_t>((*values.values<std::int64_t>())[i]));
    } else {
      content += static_cast<char>(number << 3 | static_cast<std::uint32_t>(WireType::fixed32));
      content += as_chars(values.bytes().subspan(i * sizeof(float), sizeof(float)));
    }
  }
  return content;
}

struct SparseValues {
  Tensor values;
  Tensor indices;  // into the flattened tensor
};

Result<SparseValues> sparse_form(const Tensor& dense) {
  const std::size_t size = element_size(dense.dtype());
  std::vector<std::int64_t> places;
  std::vector<std::string_view> kept;
  for (std::size_t i = 0; i < dense.shape().element_count(); ++i) {
    const std::string_view element =
        size == 0 ? (*dense.strings())[i] : as_chars(dense.bytes().subspan(i * size, size));
    if (size == 0 ? element.empty() : element.find_first_not_of('\0') == element.npos) continue;
    places.push_back(static_cast<std::int64_t>(i));
    kept.push_back(element);
  }
  const Shape shape{places.size()};
  auto values =
      size == 0 ? Tensor::from_strings(kept, shape) : Tensor::allocate(dense.dtype(), shape);
  TW_TRY(values);
  for (std::size_t i = 0; size != 0 && i < kept.size(); ++i)
    std::ranges::copy(bytes_of(kept[i]), &values->bytes()[i * size]);
  auto indices = to_tensor(*TensorView::of(places, shape));
  TW_TRY(indices);
  return SparseValues{std::move(*values), std::move(*indices)};
}

// Sparse tensors and attributes are entries with no TensorProto of their own. A sparse tensor's
// changes become those of its values and its indices.
Status edit_other_weights(Update& update, const std::vector<PlacedTensor>& tensors,
                          MessageEdits& edits) {
  const Document& document = update.document;
  PathFinder paths(*document.message);
  for (const auto& [index, given] : std::map(update.changed)) {
    const TensorInfo& info = document[index].info;
    if (info.encoding != Encoding::attribute && info.encoding != Encoding::sparse) continue;
    const auto values = convert(given.view(), info.dtype, update.options.out_of_range);
    if (!values) return document.about(index, values.error());
    const std::string path = document.path(index);
    if (info.encoding == Encoding::attribute) {
      const Reader attribute = paths.find(path);
      edits.replace(attribute, attribute_with(attribute, *values));
      continue;
    }
    auto sparse = sparse_form(*values);
    TW_TRY(sparse);
    const std::size_t of_values = *document.find_path(path + ".values");
    update.changed[of_values] = std::move(sparse->values);
    if (const auto of_indices = document.find_path(path + ".indices")) {
      update.changed[*of_indices] = std::move(sparse->indices);
      continue;
    }
    const auto indices = encode(sparse->indices, {.dialect = Dialect::onnx});
    TW_TRY(indices);
    std::string field;
    append_bytes_field(field, proto::onnx::SparseTensorProto::kIndicesFieldNumber, *indices);
    edits.insert_after(tensors[of_values - document.message->first].pieces.back(), field);
  }
  return {};
}

// The one file that holds the external tensors.
class DataFile {
 public:
  bool empty() const { return tensors_.empty(); }

  // Gives the fields that say where the tensor is. Tensors that shared their bytes still do.
  std::string add(const TensorToSave& tensor, const std::string& location) {
    // ONNX asks for offsets that Windows can map, which only pays for large tensors.
    const std::size_t size = raw_size(tensor, rules_of(Dialect::onnx));
    std::size_t offset = round_up(end_, size >= (1U << 20) ? 1U << 16 : Tensor::alignment);
    const std::size_t own = offset;
    if (tensor.stored) offset = copied_.try_emplace(*tensor.stored, own).first->second;
    if (offset == own) {
      tensors_.emplace_back(offset, tensor);
      end_ = offset + size;
    }
    std::string fields;
    for (const auto& [key, value] : {std::pair("location", location),
                                     {"offset", std::to_string(offset)},
                                     {"length", std::to_string(size)}}) {
      std::string entry;
      append_bytes_field(entry, 1, key);
      append_bytes_field(entry, 2, value);
      append_bytes_field(fields, OnnxTensor::kExternalDataFieldNumber, entry);
    }
    append_varint_field(fields, OnnxTensor::kDataLocationFieldNumber, OnnxTensor::EXTERNAL);
    return fields;
  }

  Status write(OutputFile& out) const {
    for (const auto& [offset, tensor] : tensors_) {
      TW_TRY(out.pad_to(offset));
      TW_TRY(write_raw(tensor, rules_of(Dialect::onnx), out));
    }
    return {};
  }

 private:
  std::vector<std::pair<std::size_t, TensorToSave>> tensors_;
  std::map<StoredBytes, std::size_t> copied_;
  std::size_t end_ = 0;
};

// onnx's loader looks for external data in few places, and ONNX Runtime needs shapes inline.
bool may_move_out(const std::string& path, std::size_t size) {
  return size >= 1024 && !path.starts_with("training_info") &&
         path.find("sparse") == std::string::npos &&
         path.find("attribute_proto") == std::string::npos;
}

// The data files of the model that is being replaced, less those that a model beside it needs too.
Result<std::vector<fs::path>> own_data_files(const Update& update, const ModelPlace& place,
                                             const ModelOutput& output) {
  std::vector<fs::path> own = output.old_files();
  std::erase_if(own, [&](const fs::path& name) { return output.is_needed_by_input(name); });
  if (own.empty()) return own;
  const auto names = names_in_folder(place.folder);
  TW_TRY(names);
  for (const std::string& other : *names) {
    if (other == place.name || !has_extension(other, ".onnx ")) continue;
    for (const fs::path& needed : update.files_of(place.folder / other)) {
      std::erase_if(own, [&](const fs::path& name) {
        std::error_code ignored;
        return equivalent(place.folder / name, needed, ignored);
      });
    }
  }
  return own;
}

// A model that keeps its name keeps that of its data file. No other model's file is taken.
std::string location_for(const Update& update, const ModelPlace& place,
                         const std::vector<fs::path>& own) {
  const auto is_free = [&](const std::string& name) {
    std::error_code ignored;
    return std::ranges::find(own, fs::path(name)) != own.end() ||
           !exists(symlink_status(place.folder / name, ignored));
  };
  // onnx refuses two dots in a row anywhere, and takes a first # for something else.
  const auto tidied = [](std::string name) {
    for (std::size_t at = 0; (at = name.find("..")) != std::string::npos;) name[at] = '_';
    if (name.starts_with('#')) name[0] = '_';
    return name;
  };
  const std::vector<fs::path>& files = update.document.files.paths();
  if (files.size() == 2 && place.name == files[0].filename()) {
    if (std::string name = tidied(files[1].filename()); name != place.name && is_free(name))
      return name;
  }
  std::string name = tidied(place.name.native() + ".data");
  for (int number = 1; !is_free(name); ++number)
    name = tidied(place.name.native() + '.' + std::to_string(number) + ".data");
  return name;
}

class OnnxUpdate {
 public:
  explicit OnnxUpdate(const Update& update) : edits(*update.document.message), update_(update) {}

  MessageEdits edits;
  DataFile data;

  Status plan(const std::string& location) {
    const Document& document = update_.document;
    const auto tensors = placed_tensors(update_);
    TW_TRY(tensors);
    TW_TRY(edit_other_weights(update_, *tensors, edits));
    const auto narrowed =
        update_.options.store_as ? narrow_onnx_model(update_, *tensors, edits) : Narrowed();
    TW_TRY(narrowed);

    std::vector<std::pair<const PlacedTensor*, TensorToSave>> movable;
    for (const PlacedTensor& tensor : *tensors) {
      const std::size_t i = tensor.index;
      const TensorInfo& info = document[i].info;
      if (document[i].fault != nullptr) return document.about(i, *document[i].fault);
      const TensorToSave values = values_of(i, narrowed->contains(i));
      const std::size_t size = raw_size(values, *tensor.rules);
      if (info.external && size != 0) {
        edits.describe_tensor(tensor, values, data.add(values, location));
        continue;
      }
      if (info.external || !update_.is_kept(i, values.target.dtype) ||
          (tensor.is_worth_aligning(values) && !document.message->is_from_text))
        TW_TRY(edits.replace_tensor(tensor, values));
      if (may_move_out(document.path(i), size)) movable.emplace_back(&tensor, values);
    }
    const auto size = edits.largest_size();
    TW_TRY(size);
    if (*size <= max_message_size) return {};
    for (auto& [tensor, values] : movable) {
      if (values.stored) values.stored->source = &document.message->image.origin();
      edits.describe_tensor(*tensor, values, data.add(values, location));
    }
    return {};
  }

 private:
  // The values and the indices of a sparse tensor can change in number, and the indices in dtype.
  TensorToSave values_of(std::size_t index, bool is_narrowed) const {
    const auto given = update_.changed.find(index);
    const Item& item = update_.document[index];
    const bool is_remade = given != update_.changed.end() && item.role == WeightRole::component;
    const bool is_indices = is_remade && update_.document.path(index).ends_with(".indices");
    TensorToSave values = update_.to_save(index, is_narrowed  ? *update_.options.store_as
                                                 : is_indices ? DType::int64
                                                              : item.info.dtype);
    if (is_remade) values.shape = given->second.shape();
    return values;
  }

  Update update_;
};

}  // namespace

Status update_onnx_model(const Update& update) {
  const auto place = place_of_file(update, ".onnx .pb ");
  TW_TRY(place);
  ModelOutput output(update, *place);
  const auto own = own_data_files(update, *place, output);
  if (!own) return in_context(update.out.native(), own.error());
  const std::string location = location_for(update, *place, *own);
  OnnxUpdate model(update);
  TW_TRY(model.plan(location));

  for (const fs::path& name : *own) output.remove_afterwards(name);
  std::set<fs::path> left_out{location};
  std::error_code ignored;
  const fs::path folder = absolute(update.first_file(), ignored).lexically_normal().parent_path();
  for (const fs::path& file : update.document.files.paths())
    left_out.insert(absolute(file, ignored).lexically_normal().lexically_relative(folder));
  TW_TRY(output.bring_folder(left_out));
  if (!model.data.empty())
    TW_TRY(output.write(location, [&](OutputFile& out) { return model.data.write(out); }));
  return finish_message(update, model.edits, *place, ".onnx", output);
}

}  // namespace tensorwire::detail::formats
