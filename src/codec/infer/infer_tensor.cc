#include "codec/infer/infer_tensor.h"

#include <cstring>

#include "codec/elements/cast.h"
#include "codec/elements/stored_array.h"
#include "codec/elements/string_table.h"
#include "codec/packed/varint_decoder.h"
#include "codec/wire/reader_source.h"

namespace tensorwire::detail::codec {
namespace {

const FieldRule& contents_rule_of(DType dtype) {
  const DialectRules& rules = infer_contents_rules();
  return rules.field(rules.type_of(dtype).field);
}

StoredArray infer_array(const InferTensor& tensor, const ReaderSource& source, std::size_t offset) {
  return {.coding = {.dtype = tensor.dtype, .bools = BoolRule::nonzero},
          .shape = tensor.dims,
          .source = &source,
          .where = {offset, offset, "the raw entry"}};
}

// Narrow integers travel in 32-bit fields.
DType contents_dtype_of(const InferTensor& tensor) {
  const DType dtype = tensor.dtype;
  const DTypeTraits& type = traits(dtype);
  if (!type.is_integer() || type.size >= 4 || tensor.lenient) return dtype;
  return type.family == Family::signed_integer ? DType::int32 : DType::uint32;
}

Status fill_from_contents(const InferTensor& tensor, Target as, const Placement& to) {
  const FieldRule& rule = contents_rule_of(tensor.dtype);
  const std::size_t offset = tensor.message.offset();
  ElementSink sink({.dtype = contents_dtype_of(tensor), .bools = BoolRule::clean}, as, to,
                   tensor.count, {offset, offset, rule.name});
  if (rule.role == Role::varints) {
    VarintDecoder decoder(sink);  // The cast from 32 bits checks that a value fits.
    TW_TRY(tensor.for_each_run([&](const Field& run) { return decoder.put(run.value); }));
    if (decoder.found() != tensor.count) return wrong_infer_count(tensor, decoder.found());
  } else {
    TW_TRY(tensor.for_each_run([&](const Field& run) {
      return ReaderSource(run.value).pour(run.value.offset(), run.value.size(), sink);
    }));
  }
  return sink.flush();
}

// A value must fit the datatype, even if it would fit what that is converted to.
Status check_narrow_contents(const InferTensor& tensor) {
  alignas(8) std::byte discarded[8];
  return fill_from_contents(tensor, tensor.dtype, Placement(discarded, {tensor.count}, {0}));
}

// Each is a length of four little-endian bytes, and then its characters.
Status fill_raw_infer_strings(const InferTensor& tensor, StringTable& table) {
  Reader in = tensor.raw;
  for (std::size_t i = 0; i < tensor.count; ++i) {
    const std::size_t offset = in.offset();
    std::uint32_t size = 0;
    if (in.buffered().size() >= sizeof size) {
      std::memcpy(&size, in.buffered().data(), sizeof size);
      in.advance(sizeof size);
    } else {
      in.take(sizeof size).copy_to(reinterpret_cast<std::byte*>(&size));
    }
    // The capacity leaves out all the lengths, so this also keeps the later ones inside the entry.
    if (const std::size_t room = table.capacity - table.used(); size > room) {
      return fail(ErrorCode::invalid_tensor, offset, "expected at most ", room,
                  " bytes in element ", i, " of BYTES of shape ", tensor.dims,
                  ", found a length of ", size);
    }
    in.take(size).copy_to(table.add(size));
  }
  if (in.empty()) return {};
  return fail(ErrorCode::invalid_tensor, in.offset(), "expected the raw entry to end after the ",
              tensor.count, " elements of shape ", tensor.dims, ", found ", in.size(),
              " more bytes");
}

Status fill_infer_strings(const InferTensor& tensor, StringTable& table) {
  if (tensor.storage == InferTensor::Storage::raw) return fill_raw_infer_strings(tensor, table);
  return tensor.for_each_run([&](const Field& run) {
    run.value.copy_to(table.add(run.value.size()));
    return Status();
  });
}

}  // namespace

std::size_t InferTensor::characters() const {
  if (dtype != DType::string) return 0;
  return storage == Storage::raw ? value_bytes - count * sizeof(std::uint32_t) : value_bytes;
}

Result<Cost> InferTensor::cost(DType as) const {
  if (storage == Storage::shared_memory) {
    return fail(
        ErrorCode::unsupported, message.offset(),
        "the values are in shared memory, which is not supported; send them in the message");
  }
  if (as != dtype) TW_TRY(Cast::check(dtype, as));
  return Cost{.decoded = decoded_size(as, count, characters()), .offset = message.offset()};
}

TensorInfo InferTensor::info(std::optional<DType> convert_to) const {
  const DType as = conversion_in_message(dtype, convert_to).value_or(dtype);
  TensorInfo info;
  info.dtype = dtype;
  info.shape = dims;
  info.encoding = storage == Storage::typed ? Encoding::typed : Encoding::raw;
  info.name = name;
  info.wire_size = message.size() + raw.size();
  info.decoded_size = decoded_size(as, count, characters());
  info.external = storage == Storage::shared_memory;
  return info;
}

Status InferTensor::fill(const Reading& reading, const Placement& to, Filled& filled) const {
  if (dtype == DType::string) {
    StringTable table(to.data, count, characters());
    TW_TRY(fill_infer_strings(*this, table));
    filled = {table.bytes(), table.offsets};
    return {};
  }
  const Target as(reading.dtype, reading.out_of_range);
  if (storage == Storage::raw) {
    return infer_array(*this, ReaderSource(raw), raw.offset()).read(as, to);
  }
  if (count == 0) return {};
  if (as.dtype == dtype) return fill_from_contents(*this, dtype, to);
  if (contents_dtype_of(*this) != dtype) TW_TRY(check_narrow_contents(*this));
  return fill_from_contents(*this, as, to);
}

Result<SharedTensor> InferTensor::map(const Reading& reading) const {
  const DType as = reading.dtype;
  TW_TRY(cost(as));
  const auto refuse = [&](const auto&... why) {
    return fail(ErrorCode::not_viewable, message.offset(), why..., "; decode the tensor instead");
  };
  if (dtype == DType::string) return refuse("strings need a table of offsets");
  if (as != dtype) return refuse("the values are ", dtype, ", not ", as);
  Reader values = raw;
  if (storage == Storage::typed && count != 0) {
    const FieldRule& rule = contents_rule_of(dtype);
    if (rule.role == Role::varints) return refuse("the values are varints in ", rule.name);
    if (typed_runs != 1) return refuse("the values lie in ", typed_runs, " runs");
    TW_TRY(for_each_run([&](const Field& run) {
      values = run.value;
      return Status();
    }));
  }
  return infer_array(*this, ReaderSource(values), values.offset()).map();
}

}  // namespace tensorwire::detail::codec
