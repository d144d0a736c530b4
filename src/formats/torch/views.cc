#include "formats/torch/views.h"

#include <algorithm>

#include "formats/tensors/array_tensor.h"

namespace tensorwire::detail::formats {
namespace {

using PickleKind = PickleValue::Kind;

struct TorchType {
  std::string_view storage;  // the class of its storages, if it has one of its own
  std::string_view name;
  DType dtype;
};

constexpr TorchType torch_types[] = {
    {"FloatStorage", "float32", DType::float32},
    {"DoubleStorage", "float64", DType::float64},
    {"HalfStorage", "float16", DType::float16},
    {"BFloat16Storage", "bfloat16", DType::bfloat16},
    {"CharStorage", "int8", DType::int8},
    {"ShortStorage", "int16", DType::int16},
    {"IntStorage", "int32", DType::int32},
    {"LongStorage", "int64", DType::int64},
    {"ByteStorage", "uint8", DType::uint8},
    {"UntypedStorage", "uint8", DType::uint8},
    {"BoolStorage", "bool", DType::boolean},
    {"ComplexFloatStorage", "complex64", DType::complex64},
    {"ComplexDoubleStorage", "complex128", DType::complex128},
    {"QInt8Storage", "qint8", DType::qint8},
    {"QUInt8Storage", "quint8", DType::quint8},
    {"QInt32Storage", "qint32", DType::qint32},
    {"", "uint16", DType::uint16},
    {"", "uint32", DType::uint32},
    {"", "uint64", DType::uint64},
    {"", "float8_e5m2", DType::float8_e5m2},
    {"", "float8_e5m2fnuz", DType::float8_e5m2fnuz},
    {"", "float8_e4m3fn", DType::float8_e4m3fn},
    {"", "float8_e4m3fnuz", DType::float8_e4m3fnuz},
    {"", "float8_e8m0fnu", DType::float8_e8m0fnu},
    {"", "float4_e2m1fn_x2", DType::float4_e2m1fn},
};

Result<DType> torch_dtype(std::string_view global, std::string_view TorchType::* column) {
  const std::string_view name = global.substr(global.rfind('.') + 1);
  const TorchType* const type = std::ranges::find(torch_types, name, column);
  if (global.starts_with("torch.") && !name.empty() && type != std::end(torch_types))
    return type->dtype;
  return fail(ErrorCode::unsupported, 0, "cannot read PyTorch's ", printable(global),
              "; save it as a wider type");
}

Error bad_tensor_arguments() {
  return fail(ErrorCode::invalid_tensor, 0,
              "expected a storage, an offset, a shape and strides, found other arguments");
}

bool is_size(const PickleValue& value) {
  return value.kind == PickleKind::integer && value.number >= 0;
}

std::span<const PickleValue::Id> arguments_of(const Pickle& pickle, const PickleValue& call) {
  if (call.items.size() != 2 || pickle[call.items[1]].kind != PickleKind::sequence) return {};
  return pickle[call.items[1]].items;
}

Result<Shape> sizes_in(const Pickle& pickle, const PickleValue& value) {
  // A torch.Size is a call whose one argument is a tuple.
  const auto arguments = arguments_of(pickle, value);
  const PickleValue& tuple = callee_of(pickle, value) == "torch.Size" && arguments.size() == 1
                                 ? pickle[arguments[0]]
                                 : value;
  if (tuple.kind != PickleKind::sequence || tuple.items.size() > max_rank)
    return bad_tensor_arguments();
  Shape sizes;
  for (const PickleValue::Id id : tuple.items) {
    if (!is_size(pickle[id])) return bad_tensor_arguments();
    sizes.push_back(pickle[id].number);
  }
  return sizes;
}

struct TorchView {
  StorageId storage;
  DType dtype;
  std::size_t first;
  Shape shape;
  Shape strides;
  bool is_conjugate = false;
  bool is_negated = false;
};

Status read_flags(const Pickle& pickle, const PickleValue& flags, TorchView& view) {
  constexpr std::size_t most = 2;
  if (flags.entries.size() > 2 * most) return bad_tensor_arguments();
  for (std::size_t i = 0; i < flags.entries.size(); i += 2) {
    const std::string& flag = pickle[flags.entries[i]].text;
    if (flag != "conj" && flag != "neg") {
      return fail(ErrorCode::unsupported, 0, "the tensor has the flag \"", printable(flag),
                  "\", which we do not know");
    }
    (flag == "conj" ? view.is_conjugate : view.is_negated) =
        pickle[flags.entries[i + 1]].number != 0;
  }
  return {};
}

// The arguments are a storage, an offset, a shape, strides, whether it needs gradients, its hooks,
// in version 3 a dtype, and perhaps flags.
Result<TorchView> plain_view(const Pickle& pickle, std::span<const PickleValue::Id> arguments,
                             bool has_dtype) {
  const std::size_t flags_at = has_dtype ? 7 : 6;
  if (arguments.size() < (has_dtype ? flags_at : 4)) return bad_tensor_arguments();
  const auto storage = StorageId::of(pickle, pickle[arguments[0]]);
  if (!storage || !is_size(pickle[arguments[1]])) return bad_tensor_arguments();
  const auto dtype =
      has_dtype ? torch_dtype(pickle[arguments[6]].text, &TorchType::name) : storage->dtype();
  TW_TRY(dtype);
  auto shape = sizes_in(pickle, pickle[arguments[2]]);
  TW_TRY(shape);
  auto strides = sizes_in(pickle, pickle[arguments[3]]);
  TW_TRY(strides);
  if (strides->rank() != shape->rank()) return bad_tensor_arguments();
  TorchView view{
      *storage, *dtype,
      saturating_add(storage->first, static_cast<std::size_t>(pickle[arguments[1]].number)),
      std::move(*shape), std::move(*strides)};
  if (arguments.size() > flags_at) TW_TRY(read_flags(pickle, pickle[arguments[flags_at]], view));
  return view;
}

Result<TorchView> view_in(const Pickle& pickle, const PickleValue& value) {
  if (const auto storage = StorageId::of(pickle, value)) {
    const auto dtype = storage->dtype();
    TW_TRY(dtype);
    return TorchView{*storage, *dtype, storage->first, Shape{storage->count}, Shape{1}};
  }
  std::string_view callee = callee_of(pickle, value);
  std::span<const PickleValue::Id> arguments = arguments_of(pickle, value);
  // A parameter wraps a tensor, and a tensor with attributes wraps the call that makes it.
  constexpr int most_wrappers = 4;
  for (int i = 0; i < most_wrappers && !arguments.empty(); ++i) {
    if (callee.starts_with("torch._utils._rebuild_parameter")) {
      callee = callee_of(pickle, pickle[arguments[0]]);
      arguments = arguments_of(pickle, pickle[arguments[0]]);
    } else if (callee.starts_with("torch._tensor._rebuild_from_type") && arguments.size() >= 3) {
      callee = pickle[arguments[0]].text;
      arguments = pickle[arguments[2]].items;
    }
  }
  if (callee == "torch._utils._rebuild_tensor" || callee == "torch._utils._rebuild_tensor_v2" ||
      callee == "torch._utils._rebuild_tensor_v3") {
    return plain_view(pickle, arguments, callee.ends_with('3'));
  }
  const char* const kind =
      callee.ends_with("sparse_tensor") ? "a sparse tensor; save its to_dense()"
      : callee.ends_with("qtensor")     ? "a quantized tensor; save its dequantize()"
                                        : "not a plain tensor";
  return fail(ErrorCode::unsupported, 0, "it is ", kind,
              callee.empty() ? "" : " (" + printable(callee) + ')');
}

// PyTorch leaves a conjugate or a negation undone, and notes it in a flag. Both only change signs.
Result<TensorPointer> with_signs_changed(TensorPointer stored, const TorchView& view) {
  const DTypeTraits& type = traits(view.dtype);
  const bool is_complex = type.family == Family::complex;
  if (!view.is_negated && !(view.is_conjugate && is_complex)) return stored;
  if (!is_complex && type.family != Family::floating) {
    return fail(ErrorCode::unsupported, 0, "cannot negate a tensor of ", view.dtype);
  }
  const bool flips[] = {view.is_negated, view.is_negated != (view.is_conjugate && is_complex)};
  const auto make = [stored, real = flips[0], imaginary = flips[1],
                     width = type.alignment()](bool verify) {
    auto tensor = stored->read_whole(verify);
    const std::span<std::byte> bytes = tensor ? tensor->bytes() : std::span<std::byte>();
    for (std::size_t i = 0; i < bytes.size() / width; ++i) {
      if (i % 2 == 0 ? real : imaginary) bytes[(i + 1) * width - 1] ^= std::byte{0x80};
    }
    return tensor;
  };
  const MadeTensor::Size size{.stored = decoded_size(view.dtype, view.shape.element_count())};
  return {std::make_shared<MadeTensor>(view.dtype, view.shape, size, make)};
}

Result<TensorPointer> tensor_of_view(TorchView& view, const FindStorage& find_storage) {
  const auto storage = find_storage(view.storage.key);
  TW_TRY(storage);
  const bool is_empty = view.shape.element_count() == 0;
  std::size_t last = view.first;
  for (std::size_t axis = 0; axis < view.shape.rank() && !is_empty; ++axis) {
    last = saturating_add(last, saturating_multiply(static_cast<std::size_t>(view.shape[axis] - 1),
                                                    static_cast<std::size_t>(view.strides[axis])));
  }
  const std::size_t size = element_size(view.dtype);
  if (!is_empty && last >= storage->size / size) {
    return fail(ErrorCode::invalid_tensor, storage->offset, "expected a view inside a storage of ",
                storage->size / size, " elements, found one that reaches element ", last);
  }

  const std::size_t offset = storage->offset + (is_empty ? 0 : view.first * size);
  StoredArray array{{.dtype = view.dtype,
                     .bools = BoolRule::nonzero,
                     .big_endian = storage->is_big_endian && size > 1},
                    view.shape,
                    nullptr,
                    {offset, offset}};
  auto tensor = std::make_shared<ArrayTensor>(array, storage->source, storage->checksum);
  tensor->set_strides({view.strides.begin(), view.strides.end()});
  if (view.dtype != DType::float4_e2m1fn) return with_signs_changed(std::move(tensor), view);

  // PyTorch counts these in pairs, along the last axis.
  if (tensor->contiguous() == nullptr || view.shape.rank() == 0 ||
      view.shape[view.shape.rank() - 1] > INT32_MAX) {
    return fail(ErrorCode::unsupported, 0,
                "expected pairs of 4-bit floats in order; save its contiguous()");
  }
  std::vector<std::int64_t> sizes(view.shape.begin(), view.shape.end());
  sizes.back() *= 2;
  array.shape = view.shape = sizes;
  array.coding.per_unit = 2;
  return {std::make_shared<ArrayTensor>(array, storage->source, storage->checksum)};
}

}  // namespace

// The id is ("storage", class, key, device, count), and in the older form a view or None after
// that.
std::optional<StorageId> StorageId::of(const Pickle& pickle, const PickleValue& value) {
  if (value.kind != PickleKind::persistent) return std::nullopt;
  const std::vector<PickleValue::Id>& parts = pickle[value.items[0]].items;
  if (parts.size() < 5 || pickle[parts[0]].text != "storage" || !is_size(pickle[parts[4]]))
    return std::nullopt;
  StorageId id{pickle[parts[2]].text, pickle[parts[1]].text,
               static_cast<std::size_t>(pickle[parts[4]].number)};
  if (parts.size() > 5 && pickle[parts[5]].items.size() == 3) {
    id.first = static_cast<std::size_t>(pickle[pickle[parts[5]].items[1]].number);
  }
  return id;
}

Result<DType> StorageId::dtype() const { return torch_dtype(type, &TorchType::storage); }

std::string_view callee_of(const Pickle& pickle, const PickleValue& value) {
  if (value.kind != PickleKind::call || value.items.empty()) return {};
  const PickleValue& callee = pickle[value.items[0]];
  return callee.kind == PickleKind::global ? std::string_view(callee.text) : std::string_view();
}

bool is_torch_tensor(const Pickle& pickle, const PickleValue& value) {
  // The older form also stores the source of each module's class under a persistent id.
  if (value.kind == PickleKind::persistent) {
    const std::vector<PickleValue::Id>& parts = pickle[value.items[0]].items;
    return parts.empty() || pickle[parts[0]].text != "module";
  }
  const std::string_view callee = callee_of(pickle, value);
  return callee.starts_with("torch._utils._rebuild_") ||
         callee.starts_with("torch._tensor._rebuild_") ||
         callee == "torch.storage._load_from_bytes";
}

Item torch_item(const Pickle& pickle, const PickleValue& value, const FindStorage& find_storage) {
  auto view = view_in(pickle, value);
  if (!view) return Item::bad(std::move(view).error());
  const auto size = checked_byte_size(view->dtype, view->shape);
  if (!size) return Item::bad(size.error());
  auto tensor = tensor_of_view(*view, find_storage);
  return Item::raw(view->dtype, view->shape, *size, std::move(tensor));
}

}  // namespace tensorwire::detail::formats
