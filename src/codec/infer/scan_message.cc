#include <bit>

#include "codec/infer/infer_tensor.h"
#include "codec/packed/varint_decoder.h"
#include "codec/wire/map_entry.h"
#include "core/tensor_access.h"
#include "core/text.h"

namespace tensorwire::detail::codec {
namespace {

using InferStorage = InferTensor::Storage;

/// Reads one tensor message by protobuf's rules: fields come in any order, the last datatype wins,
/// and contents that are given twice merge.
class InferTensorScanner {
 public:
  explicit InferTensorScanner(InferTensor& tensor) : tensor_(tensor) {}

  Status scan() {
    TW_TRY(for_each_field(tensor_.message, tensor_.depth_left,
                          [&](const Field& field) { return take(field); }));
    const std::size_t offset = tensor_.message.offset();
    const auto dtype = infer_dtype_named(datatype_);
    if (!dtype) {
      return fail(ErrorCode::invalid_tensor, offset, "expected a datatype such as FP32, found \"",
                  printable(datatype_), "\"");
    }
    tensor_.dtype = *dtype;
    const auto count = checked_element_count(tensor_.dims, offset);
    TW_TRY(count);
    tensor_.count = *count;
    if (*dtype != DType::string) TW_TRY(checked_byte_size(*dtype, tensor_.dims));

    const std::uint32_t own = rules_.type_of(*dtype).field;
    const std::uint32_t others = fields_seen_ & ~(1U << own);
    if (others == 0) return {};
    return fail(ErrorCode::invalid_tensor, offset, "expected the values of ", datatype_, " in ",
                own == 0 ? "a raw entry" : rules_.field(own).name, ", found some in ",
                rules_.field(static_cast<std::uint32_t>(std::countr_zero(others))).name);
  }

 private:
  Status take(const Field& field) {
    if (field.number == infer_shape_field) return read_infer_shape(field, tensor_.dims);
    if (field.type != WireType::bytes) return {};
    switch (field.number) {
      case infer_name_field: return read_utf8(field, tensor_.name);
      case infer_datatype_field: return read_utf8(field, datatype_);
      case infer_parameters_field: return take_parameter(field);
      case infer_contents_field:
        return tensor_.for_each_run_in(field, [&](const Field& run) { return take_run(run); });
      default: return {};
    }
  }

  Status take_parameter(const Field& entry) {
    tensor_.has_parameters = true;
    std::string key;
    TW_TRY(read_map_entry(
        entry.value, WireType::bytes, tensor_.depth_left - 1,
        [&](const Field& field) { return read_utf8(field, key); },
        [](const Reader&) { return Status(); }));
    if (key == shared_memory_parameter) tensor_.storage = InferStorage::shared_memory;
    return {};
  }

  Status take_run(const Field& run) {
    const FieldRule& rule = rules_.field(run.number);
    if (rule.role == Role::fixed32s) TW_TRY(check_fixed_run(run, rule.name, 4));
    if (rule.role == Role::fixed64s) TW_TRY(check_fixed_run(run, rule.name, 8));
    fields_seen_ |= 1U << run.number;
    tensor_.value_bytes += run.value.size();
    ++tensor_.typed_runs;
    return {};
  }

  InferTensor& tensor_;
  const DialectRules& rules_ = infer_contents_rules();
  std::string datatype_;
  std::uint32_t fields_seen_ = 0;
};

Status check_typed_infer_size(const InferTensor& tensor) {
  const DialectRules& rules = infer_contents_rules();
  std::size_t found = tensor.typed_runs;
  const Role role = rules.field(rules.type_of(tensor.dtype).field).role;
  if (role == Role::fixed32s || role == Role::fixed64s) {
    found = tensor.value_bytes / traits(tensor.dtype).size;
  } else if (role == Role::varints) {
    // Filling counts them anyway, so it is enough that the memory is in proportion.
    if (tensor.count != 0 && tensor.count <= tensor.value_bytes) return {};
    found = 0;
    TW_TRY(tensor.for_each_run([&](const Field& run) { return count_varints(run.value, found); }));
  }
  return found == tensor.count ? Status() : wrong_infer_count(tensor, found);
}

Status give_raw_entry(InferTensor& tensor, const Field& entry) {
  if (tensor.storage == InferStorage::shared_memory) return {};
  tensor.storage = InferStorage::raw;
  tensor.raw = entry.value;
  tensor.value_bytes = entry.value.size();
  const bool is_text = tensor.dtype == DType::string;
  const std::size_t least = saturating_multiply(
      tensor.count, is_text ? sizeof(std::uint32_t) : traits(tensor.dtype).size);
  if (tensor.value_bytes == least || (is_text && least != 0 && tensor.value_bytes > least)) {
    return {};
  }
  return fail(ErrorCode::invalid_tensor, entry.offset, "expected ",
              is_text && least != 0 ? "at least " : "", least, " raw bytes for ",
              infer_datatype_of(tensor.dtype), " of shape ", tensor.dims, ", found ",
              tensor.value_bytes);
}

class InferMessageScanner {
 public:
  InferMessageScanner(const Pieces& pieces, const InferFields& fields, int depth_left,
                      std::vector<InferTensor>& tensors)
      : pieces_(pieces), fields_(fields), depth_(depth_left), all_(tensors) {}

  Status scan() {
    TW_TRY(for_each_part([&](const Field& field) -> Status {
      if (field.number == fields_.raw) ++raw_entries_;
      if (field.number != infer_tensors_field) return {};
      InferTensor& tensor = all_.emplace_back();
      tensor.message = field.value;
      tensor.depth_left = depth_ - 1;
      return about(all_.size() - 1, InferTensorScanner(tensor).scan());
    }));
    if (raw_entries_ != 0) return share_out_raw_entries();
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].storage == InferStorage::typed) TW_TRY(about(i, check_typed_infer_size(all_[i])));
    }
    return {};
  }

 private:
  template <class Use>
  Status for_each_part(Use use) const {
    for (const Reader& piece : pieces_) {
      TW_TRY(for_each_field(piece, depth_, [&](const Field& field) {
        return field.type == WireType::bytes ? use(field) : Status();
      }));
    }
    return {};
  }

  Status about(std::size_t i, Status status) const {
    if (status) return {};
    return about_infer_tensor(fields_, i, all_[i].name, std::move(status).error());
  }

  bool has_entry(const InferTensor& tensor) const {
    return fields_.shared_has_entry || tensor.storage != InferStorage::shared_memory;
  }

  Status share_out_raw_entries() {
    std::size_t wanted = 0;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      wanted += has_entry(all_[i]) ? 1U : 0U;
      if (all_[i].typed_runs == 0) continue;
      return about(i, fail(ErrorCode::invalid_tensor, all_[i].message.offset(),
                           "expected no typed values in a message that has ", fields_.raw_name));
    }
    if (wanted != raw_entries_) {
      return fail(ErrorCode::invalid_tensor, pieces_.front().offset(), "expected ", wanted,
                  " entries in ", fields_.raw_name, ", one for each tensor, found ", raw_entries_);
    }
    std::size_t next = 0;
    return for_each_part([&](const Field& field) -> Status {
      if (field.number != fields_.raw) return {};
      while (!has_entry(all_[next])) ++next;
      const std::size_t i = next++;
      return about(i, give_raw_entry(all_[i], field));
    });
  }

  Pieces pieces_;
  const InferFields& fields_;
  int depth_;
  std::vector<InferTensor>& all_;
  std::size_t raw_entries_ = 0;
};

}  // namespace

Status read_infer_shape(const Field& field, Shape& shape) {
  if (field.type != WireType::bytes && field.type != WireType::varint) return {};
  for (Reader sizes = field.value; !sizes.empty();) {
    const Reader start = sizes;
    std::uint64_t size = 0;
    if (!sizes.read_varint(size)) return bad_varint(start, max_varint_size, "a dimension");
    if (shape.rank() <= max_rank) shape.push_back(static_cast<std::int64_t>(size));
  }
  return {};
}

Result<std::size_t> count_infer_tensors(const Pieces& pieces, const InferFields& fields,
                                        int depth_left) {
  std::size_t count = 0;
  bool has_raw = false;
  for (const Reader& piece : pieces) {
    TW_TRY(for_each_field(piece, depth_left, [&](const Field& field) {
      count += field.is(infer_tensors_field, WireType::bytes) ? 1U : 0U;
      has_raw = has_raw || field.is(fields.raw, WireType::bytes);
      return Status();
    }));
  }
  return std::max<std::size_t>(count, has_raw ? 1 : 0);
}

Status scan_infer_message(const Pieces& pieces, const InferFields& fields, int depth_left,
                          std::vector<InferTensor>& tensors) {
  return InferMessageScanner(pieces, fields, depth_left, tensors).scan();
}

std::string infer_tensor_path(const InferFields& fields, std::size_t index) {
  return std::string(fields.tensors_name) + '[' + std::to_string(index) + ']';
}

Error about_infer_tensor(const InferFields& fields, std::size_t index, std::string_view name,
                         Error error) {
  error.tensor = name.empty() ? infer_tensor_path(fields, index) : name;
  return in_context(infer_tensor_path(fields, index) + " \"" + std::string(name) + '"',
                    std::move(error));
}

Error wrong_infer_count(const InferTensor& tensor, std::size_t found) {
  return fail(ErrorCode::invalid_tensor, tensor.message.offset(), "expected ", tensor.count,
              " values for ", infer_datatype_of(tensor.dtype), " of shape ", tensor.dims,
              ", found ", found);
}

}  // namespace tensorwire::detail::codec
